"""Teaching a scratch model some kept examples, as they were taught when they came."""

from collections.abc import Sequence
from itertools import groupby

from app.model.events import Example
from app.model.kept import Kept, flattened
from app.model.model import Model
from app.schemas.spec import OnExpiry, Spec
from app.store import archive


class Replay:
    """Each label is learned under today's spec, but frozen or assumed as it was at the time."""

    def __init__(self, model: Model, spec: Spec) -> None:
        self._model = model
        self._spec = spec.model_copy(update={"challenger": None})
        self._held = set[bytes]()  # the keys of those that it has met while they were held
        model.configure(self._spec)

    def teach(self, examples: Sequence[Kept], amended_until: int = 0) -> None:
        """Of an example from up to `amended_until`, the model only lacks the latest relabelling."""
        rows = flattened([own.sent for own in examples], self._spec.style)
        events = [
            (
                own,
                own.as_event(row) if own.stored.position > amended_until else own.as_amendment(row),
            )
            for own, row in zip(examples, rows, strict=True)
            if row is not None
        ]
        for settings, run in groupby(events, lambda pair: self._settings_of(pair[0])):
            self._learn(list(run), *settings)

    def result(self) -> Model:
        self._model.configure(self._spec)
        return self._model

    def _settings_of(self, example: Kept) -> tuple[bool, OnExpiry | None]:
        rule = None
        if example.has(archive.IS_ASSUMED):
            is_fixed = example.stored.label != archive.AS_SERVED
            label = self._spec.classes[example.label] if is_fixed else None
            rule = OnExpiry(label=label, as_served=not is_fixed, weight=example.weight)
        return example.has(archive.WAS_FROZEN), rule

    def _learn(
        self, events: list[tuple[Kept, Example]], frozen: bool, rule: OnExpiry | None
    ) -> None:
        model = self._model
        if frozen != model.spec.frozen or (rule and rule != model.spec.on_expiry):
            settings = {"frozen": frozen, "on_expiry": rule or model.spec.on_expiry}
            model.configure(self._spec.model_copy(update=settings))
        for example, event in events:
            if event.is_held:
                self._held.add(example.stored.key)
            elif event.is_matured and example.stored.key not in self._held:
                model.scoreboard.hold(model.merges.example(event))  # where a label is counted
        model.apply_events([event for _, event in events])
