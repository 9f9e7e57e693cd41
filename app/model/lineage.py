"""How a model's state relates to its kept examples, and why it needs to be rebuilt from them."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from app.schemas.replies import RebuildMethod, RebuildReason

_MOST_RELABELS = 1000
_MOST_SUPERSEDED = 200


class Span(NamedTuple):
    """The revisions after one, and before another."""

    after: int
    before: int | None  # None until the store has placed the state that ends it

    def has(self, position: int) -> bool:
        return self.after < position and (self.before is None or position < self.before)


class Need(msgspec.Struct, array_like=True, frozen=True):
    """An event that calls for a rebuild."""

    reason: RebuildReason
    position: int
    subject: int = 0  # the position of the corrected example, or the number of the first new class
    request: str = ""  # the body of a request, as JSON


class Rebuilt(msgspec.Struct, frozen=True):
    method: RebuildMethod
    reasons: list[RebuildReason]
    base: int  # checkpoints up to this revision are still earlier states of the rebuilt one
    position: int | None = None  # None until the log says that it was installed


class Lineage(msgspec.Struct):
    has_unkept_past: bool = False  # it learned elsewhere: it was imported, copied or migrated
    missing_ignored: int = 0  # it has learned none of the examples that were missing up to here
    rolled_back: list[Span] = []  # it has not learned the labels in these
    superseded: list[Span] = []  # a checkpoint in these is not an earlier state of it
    erased_until: int = 0  # it is free of the examples that were withdrawn up to here
    relearned: int = 0  # how often it has learned the kept examples once more
    needs: list[Need] = []
    latest: Rebuilt | None = None

    def moved(self) -> "Lineage":
        """Of this state beside another archive, none of whose examples it counts as learned."""
        return Lineage(has_unkept_past=True, rolled_back=[Span(0, None)], relearned=self.relearned)

    def after_rollback_to(self, position: int) -> "Lineage":
        """Of a checkpoint's state. What it was waiting for must not undo the rollback."""
        earlier = self.placed_at(position)
        if earlier.is_being_installed:
            earlier.note_installed(position)
        earlier.rolled_back.append(Span(position, None))
        earlier.needs.clear()
        return earlier

    def placed_at(self, position: int) -> "Lineage":
        """A copy in which each span has an end."""
        copy = self.copy()
        copy.rolled_back[:] = [Span(after, end or position) for after, end in self.rolled_back]
        return copy

    def copy(self) -> "Lineage":
        lists = {name: list(getattr(self, name)) for name in ("rolled_back", "superseded", "needs")}
        return replace(self, **lists)

    def has_learned(self, position: int) -> bool:
        return not any(span.has(position) for span in self.rolled_back)

    def descends_from(self, checkpoint_position: int) -> bool:
        return not any(span.has(checkpoint_position) for span in self.rolled_back + self.superseded)

    def is_covered(self, missing_until: int) -> bool:
        """Whether all that the state has learned is among the kept examples."""
        return not self.has_unkept_past and missing_until <= self.missing_ignored

    def add(self, need: Need) -> None:
        """Of most reasons only the latest need is kept, so there are never many."""
        same = [own for own in self.needs if own.reason == need.reason]
        if need.reason == "relabel":
            if len(same) >= _MOST_RELABELS:  # one need then stands for the two oldest
                subject = min(same[0].subject, same[1].subject)
                self.needs[self.needs.index(same[1])] = replace(same[1], subject=subject)
                self.needs.remove(same[0])
        elif same and need.reason != "request":
            need = replace(need, subject=same[0].subject)
            self.needs.remove(same[0])
        self.needs.append(need)

    def owe_erasure(self, example: int, position: int) -> None:
        """Note that an erased example, and any erased after it, must still be unlearned."""
        same = [own for own in self.needs if own.reason == "erasure"]
        first = min([example, *(own.subject for own in same if own.subject)])
        self.needs = [own for own in self.needs if own not in same]
        self.needs.append(Need("erasure", max([position, *(own.position for own in same)]), first))

    @property
    def first_cold_class(self) -> int | None:
        """The number of the first class that was added and has not yet met the kept examples."""
        return next((need.subject for need in self.needs if need.reason == "new_class"), None)

    @property
    def is_being_installed(self) -> bool:
        return self.latest is not None and self.latest.position is None

    def note_installed(self, position: int) -> Rebuilt:
        assert self.latest
        self.latest = replace(self.latest, position=position)
        self.supersede(self.latest.base, position)
        return self.latest

    def supersede(self, after: int, before: int) -> None:
        spans = [*(span for span in self.superseded if span.after < after), Span(after, before)]
        if len(spans) > _MOST_SUPERSEDED:
            spans[:2] = [Span(spans[0].after, max(span.before or 0 for span in spans[:2]))]
        self.superseded = spans
