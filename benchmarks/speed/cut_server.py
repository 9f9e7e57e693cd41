"""Driftline's server with its model, or its store too, cut out. It answers labels falsely."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from app.cli.main import main
from app.model.events import Decoded
from app.model.model import LabelResult, Model
from app.schemas.items import FeedbackItem
from app.schemas.replies import Feedback
from app.service import learning
from benchmarks.processes import DriftlineServer

_RESULT = LabelResult("learned", True, 0, None)


def _learn_nothing(model: Model, events: Iterable[Decoded]) -> dict[int, LabelResult]:
    return dict.fromkeys([event.position for event in events], _RESULT)


async def _store_nothing(
    worker: object, name: str, items: Sequence[FeedbackItem], *_: Any, **__: Any
) -> list[Feedback]:
    return [Feedback(name, item.id, "learned", True, 0, 0, None) for item in items]


CUTS: dict[str, Callable[[], Any]] = {
    "Whole": ExitStack,
    "Without learning and scoring": partial(patch.object, Model, "apply_events", _learn_nothing),
    "Without the store too": partial(patch.object, learning, "feedback", _store_nothing),
}


class CutServer(DriftlineServer):
    def __init__(self, folder: Path, cut: str, store: str) -> None:
        super().__init__(folder, store=store)
        self._command[:1] = [sys.executable, "-m", __name__, cut]
        self._environment["PYTHONPATH"] = str(Path(__file__).parents[2])


if __name__ == "__main__":
    with CUTS[sys.argv.pop(1)]():
        main()
