"""What a model answered for each row, which its stats only add up."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.model.classifier import Verdict
from app.model.events import Example
from app.model.scoring.scoreboard import Scoreboard
from app.schemas.spec import Spec
from learners.kernels.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class Outcomes:
    """By row, in the order in which the rows were scored."""

    labels: Integers
    answers: Integers
    chances: Floats  # that the model gave to the rarest class
    rarest: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Flags | slice) -> Self:
        return type(self)(self.labels[rows], self.answers[rows], self.chances[rows], self.rarest)


class RecordingScoreboard(Scoreboard):
    """Also keeps the answers that it scores, up to `most_rows` of them."""

    def __init__(self, spec: Spec, rarest: int, most_rows: int) -> None:
        super().__init__(spec)
        self._rarest, self._most_rows = rarest, most_rows
        self._labels, self._answers, self._chances = array("q"), array("q"), array("d")

    def score(
        self, examples: Sequence[Example], verdicts: Sequence[Verdict], *more: Any, **named: Any
    ) -> list[bool | None]:
        were_right = super().score(examples, verdicts, *more, **named)
        for example, verdict, was_right in zip(examples, verdicts, were_right, strict=True):
            if was_right is not None and len(self._labels) < self._most_rows:
                given = example.served or verdict
                self._labels.append(example.label)
                self._answers.append(given.answer)
                self._chances.append(given.probabilities[self._rarest] or 0.0)
        return were_right

    def outcomes(self) -> Outcomes:
        labels, answers, chances = map(np.asarray, (self._labels, self._answers, self._chances))
        return Outcomes(labels, answers, chances, self._rarest)
