"""A worker's marker for one model, kept in step with those of the other workers."""

import time

from app.model.marking import Marker, RecentMarks, settings_of
from app.model.model import Model
from app.store.protocol import Store
from app.worker import sharing

_PART = "marks"
_FRESH_SECONDS = 2.0


class SharedMarker:
    def __init__(self, name: str, store: Store) -> None:
        self._name, self._store = name, store
        self._marker: Marker | None = None
        self._incarnation = ""
        self._fresh_until = 0.0
        self._is_sharing = False

    def of(self, model: Model) -> Marker | None:
        """None if the model marks nothing."""
        marker, spec, incarnation = self._marker, model.spec, model.cursor.incarnation
        if not spec.marks_for_review:
            self._marker = None
        elif not marker or (marker.settings, self._incarnation) != (settings_of(spec), incarnation):
            self._marker, self._incarnation, self._fresh_until = Marker(spec), incarnation, 0.0
        return self._marker

    async def current(self, model: Model) -> Marker | None:
        """The same, with the other workers' traffic even if this one has had none for a while."""
        if (marker := self.of(model)) and time.monotonic() > self._fresh_until:
            shared = await sharing.read(self._store, self._name, _PART, RecentMarks)
            if not self._is_sharing:  # or it may lack what is under way
                self._start_from(marker, shared)
        return marker

    async def recent(self, incarnation: str) -> RecentMarks:
        """Of all workers, with what this one has yet to share."""
        shared = await sharing.read(self._store, self._name, _PART, RecentMarks)
        if self._marker and self.has_unshared and incarnation == self._incarnation:
            shared.extend(self._marker.unshared)
        return shared

    @property
    def has_unshared(self) -> bool:
        return bool(self._marker and self._marker.unshared.marks)

    async def share(self) -> None:
        """If this fails, the others go without a second of traffic, which does no harm."""
        if not (marker := self._marker) or self._is_sharing or not self.has_unshared:
            return
        own, marker.unshared = marker.unshared, RecentMarks(marker.settings)

        def add_own(shared: RecentMarks) -> list[str]:
            shared.extend(own)
            return []

        self._is_sharing = True
        try:
            where = self._store, self._name, self._incarnation, _PART
            self._start_from(marker, await sharing.update(*where, RecentMarks, add_own))
        finally:
            self._is_sharing = False

    def _start_from(self, marker: Marker, shared: RecentMarks) -> None:
        marker.start_from(shared)
        if marker is self._marker:
            self._fresh_until = time.monotonic() + _FRESH_SECONDS
