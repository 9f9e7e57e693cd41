"""Merged classes. Each keeps its number in all that is stored, and is taken for another here."""

from msgspec.structs import replace

from app.model.chances import Likeliest
from app.model.events import Example
from app.model.records import Served
from app.schemas.spec import Spec


class Merges:
    def __init__(self, spec: Spec) -> None:
        self._into = spec.merges()
        self._bits = sum(1 << merged for merged in self._into)

    def __bool__(self) -> bool:
        return bool(self._into)

    def label(self, label: int) -> int:
        return self._into.get(label, label)

    def example(self, example: Example) -> Example:
        served = example.served and self.served(example.served)
        return replace(example, label=self.label(example.label), served=served)

    def served(self, served: Served) -> Served:
        """An answer from before a merge, as it would be given now."""
        own = served.probabilities
        retired = int.from_bytes(own.retired, "little") if isinstance(own, Likeliest) else 0
        if not self._bits & ~retired:  # no merged class was on offer
            return served
        chances = list(own)
        for merged, into in self._into.items():
            if merged < len(chances) and (chance := chances[merged]) is not None:
                chances += [None] * (into + 1 - len(chances))
                chances[merged], chances[into] = None, min((chances[into] or 0) + chance, 1.0)
        return replace(served, answer=self.label(served.answer), probabilities=chances)
