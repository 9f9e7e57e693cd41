"""The scoreboard alone, so that no learner has to be trained."""

import math
from collections import Counter
from statistics import fmean

import msgspec
import numpy as np
import pytest

from app.model.chances import Offer
from app.model.classifier import Verdict
from app.model.events import Example
from app.model.history import History
from app.model.records import encode_record
from app.model.scoring.scoreboard import Scoreboard
from app.model.scoring.window import right_by_chance
from app.schemas.spec import Spec
from learners.sparse.rows import PackedRow

WINDOW, LABELS = 200, 300


def scored(classes):
    """A scoreboard, its history, and the labels and verdicts in its window."""
    chance, row = np.random.default_rng(0), PackedRow.from_dict({})
    matrix = chance.dirichlet(np.full(classes, 0.2), LABELS)
    answers = matrix.argmax(axis=1)
    labels = np.where(chance.random(LABELS) < 0.6, answers, chance.integers(classes, size=LABELS))
    chances = Offer([False] * classes).chances(answers, matrix)
    verdicts = list(map(Verdict, answers.tolist(), [1.0] * LABELS, chances))
    examples = [Example(n, row, y, 1.0, None) for n, y in enumerate(labels.tolist(), 1)]
    board, history = Scoreboard(spec_of(classes)), History()
    board.score(examples, verdicts, [0] * LABELS, [0] * LABELS, history)
    return board, history, list(zip(labels.tolist(), verdicts, strict=True))[-WINDOW:]


def spec_of(classes, **fields):
    return Spec.model_validate({"classes": [*range(classes)], "window": WINDOW, **fields})


def cells_of(window):
    rows = window.confusion.items()
    return {(int(y), int(answer)): count for y, row in rows for answer, count in row.items()}


@pytest.mark.parametrize("classes", [21, 300, 2000])
def test_the_stats_are_true_and_grow_only_with_the_classes(classes):
    board, history, recent = scored(classes)
    window = board.report()[0].window
    labels, answers = Counter(y for y, _ in recent), Counter(own.answer for _, own in recent)
    hits = Counter(y for y, own in recent if y == own.answer)
    assert cells_of(window) == Counter((y, own.answer) for y, own in recent)
    assert [own.labels for own in window.classes.values()] == [labels[k] for k in range(classes)]
    assert window.recall == pytest.approx(fmean(hits[k] / labels[k] for k in labels))
    assert window.precision == pytest.approx(fmean(hits[k] / answers[k] for k in answers))
    losses = [-math.log(list(own.probabilities)[y]) for y, own in recent]
    assert window.log_loss == pytest.approx(fmean(losses))
    assert right_by_chance(window) == sum(labels[k] * answers[k] for k in labels) / WINDOW
    last = history.points[-1]
    assert last.accuracy == window.accuracy == hits.total() / WINDOW
    assert last.majority == max(labels.values()) / WINDOW

    assert len(msgspec.json.encode(window)) < 65 * classes + 30 * WINDOW
    state = board.state()
    assert max(len(encode_record(state)), board.nbytes) < 10 * classes + 250 * WINDOW
    del state["sureness"]  # which has a fixed number of labels, whatever the window
    rest = len(encode_record(state)), board.nbytes - board.sureness.nbytes
    assert max(rest) < 10 * classes + 100 * WINDOW


def test_the_matrix_is_whole_up_to_twenty_classes_that_are_shown():
    board, _, recent = scored(21)
    board.configure(spec_of(21, former_classes={"3": 20}))
    cells, into = cells_of(board.report()[0].window), {3: 20}.get
    assert len(cells) == 20 * 20
    assert +Counter(cells) == Counter((into(y, y), into(v.answer, v.answer)) for y, v in recent)
