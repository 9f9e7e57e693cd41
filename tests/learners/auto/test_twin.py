"""`auto` against its literal twin, on streams that lead it into every situation that it knows."""

import random
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from learners import Auto
from learners.sparse.rows import Delivery, Rows
from tests import reference
from tests.support.streams import drifting_stream

SITUATIONS = {
    "only negatives": lambda twin: twin.one_class.only < 0,
    "only positives": lambda twin: twin.one_class.only > 0,
    "stray negatives": lambda twin: twin.one_class.only > 0 and twin.one_class.labels[-1],
    "restarts": lambda twin: twin.blends.restarts > 5,
    "surprise": lambda twin: twin.trust.composure < 0.5 and twin.trust.caution > 1,
    "complaints": lambda twin: twin.trust.are_complaints,
    "long run": lambda twin: twin.runs.length and twin.runs.excess,
    "burst": lambda twin: twin.runs.is_burst,
    "usual burst": lambda twin: twin.runs.is_burst and not twin.runs.excess,
    "sorted habits": lambda twin: twin.runs.are_sorted,
    "takeover": lambda twin: twin.is_fast and not twin.reversals,
    "takeover put off": lambda twin: (
        max(twin.takeover.lead, twin.takeover.sudden_lead) > 10
        and not twin.takeover.is_changing
        and twin.trust.are_fair
        and twin.runs.excess
    ),
    "fast but wary": lambda twin: twin.takeover.is_fast_ahead and twin.is_wary,
    "fast astray": lambda twin: twin.takeover.soundness < 0.5,
    "reversal": lambda twin: twin.reversals,
}


class Lesson(NamedTuple):
    x: dict[str, float]
    y: int
    weight: float = 1
    delivery: Delivery = Delivery.PROMPT
    has_numbers: bool = False


class Pair:
    """Teaches both, compares them on every round, and notes the situations that come up."""

    def __init__(self, cap, has_intercept):
        self.learner, self.twin = Auto(max_weights=cap), reference.Auto(cap)
        self.has_intercept, self.reached = has_intercept, set()

    def teach(self, lessons, **changes):
        for lesson in lessons:
            self._teach(lesson._replace(**changes))
            self.reached |= {name for name, holds in SITUATIONS.items() if holds(self.twin)}

    def mistakes(self, lessons):
        """Lazily, so that each is a mistake when its turn comes."""
        return (lesson for lesson in lessons if lesson.y * self.score(lesson) <= 0)

    def score(self, lesson):
        return self.twin.score(self._seen(lesson.x), self.has_intercept, lesson.has_numbers)

    def _seen(self, x):
        return x | {"intercept": 1.5} if self.has_intercept else x

    def _teach(self, lesson):
        x, y, weight, delivery, has_numbers = lesson._replace(x=self._seen(lesson.x))
        rows = replace(
            Rows.from_dicts([x]),
            deliveries=np.array([delivery], np.int8),
            has_intercept=self.has_intercept,
            has_numbers=np.array([has_numbers]),
        )
        score = close_to(self.score(lesson))
        assert self.learner.score_rows(rows)[0] == score
        trace = self.learner.learn_rows(rows, np.array([y * weight], float))
        assert trace.scores[0] == score

        name = delivery.name.lower()
        evidence = self.twin.learn(x, y, weight, name, self.has_intercept, has_numbers)
        if delivery != Delivery.EARLY:
            assert trace.evidence[0] == close_to(evidence)
        assert trace.nonzeros[0] == self.twin.stored
        weights, expected = self.learner.weights(), self.twin.w
        assert weights.keys() <= expected.keys()
        assert [weights.get(j, 0) for j in expected] == close_to([*expected.values()])


def close_to(expected):
    return pytest.approx(expected, rel=1e-6, abs=1e-6)  # a few steps of single precision


def lessons(length, **options):
    """Short rows, so that the twin is quick and soon sure of itself."""
    options = {"seed": 1, "vocabulary": 24, "width": 4, "noise": 0.02} | options
    return [Lesson(x, y) for x, y in zip(*drifting_stream(length, **options), strict=True)]


def of_class(y, stream):
    return [lesson for lesson in stream if lesson.y == y]


def in_batches(stream, size):
    """Each of them sorted by class."""
    batches = (stream[start : start + size] for start in range(0, len(stream), size))
    return [lesson for batch in batches for lesson in of_class(-1, batch) + of_class(1, batch)]


@pytest.fixture(params=[(20, False), (1000, True)], ids=["capped", "with an intercept"])
def pair(request):
    return Pair(*request.param)


@pytest.mark.parametrize("cap", [25, 1000])
def test_it_matches_its_twin_through_restarts_and_with_weights(cap):
    pair, chance = Pair(cap, has_intercept=False), random.Random(0)
    for x, y in zip(*drifting_stream(700, flip_every=300), strict=True):
        pair.teach([Lesson(x, y, chance.choice([0.2, 1, 1, 1, 5]))])
    assert "restarts" in pair.reached


def test_it_matches_with_extreme_weights_and_odd_rows(pair):
    stream = lessons(200)
    pair.teach(of_class(1, stream)[:20], weight=1e-3)
    pair.teach(of_class(-1, stream)[:20], weight=1e3)
    pair.teach(stream[:100])
    pair.teach(stream[100:105], weight=1e6)
    pair.teach(stream[105:110], weight=1e-6)
    wild = max(stream, key=pair.score)
    pair.teach([Lesson({}, 1), Lesson({"f0": 0, "nothing": 0}, -1)])
    pair.teach([wild], x={name: 300 * value for name, value in wild.x.items()})
    pair.teach(stream[110:])
    assert "nothing" not in pair.twin.features


@pytest.mark.parametrize("has_numbers", [False, True])
@pytest.mark.parametrize("y", [-1, 1])
def test_it_matches_while_one_class_has_labels(pair, y, has_numbers):
    stream, scores = lessons(200), set()
    alike = [Lesson({"a": 1, "b": 1, f"c{t // 4}": 1}, y) for t in range(1, 9)]
    alike[1] = Lesson({"a": 1, "d": 1}, y)  # half known, which is weak evidence
    for lesson in [*alike, *of_class(y, stream)[:30], *of_class(-y, stream)[:2], *stream]:
        if pair.twin.one_class.only:
            scores.add(y * pair.score(lesson._replace(has_numbers=has_numbers)))
        pair.teach([lesson], has_numbers=has_numbers)
    assert scores > {0, 1}  # and some between
    assert pair.reached >= ({"only positives", "stray negatives"} if y > 0 else {"only negatives"})
    assert not pair.twin.one_class.only


def test_it_matches_through_a_few_wrong_labels(pair):
    stream = lessons(400)
    pair.teach(stream[:300])
    pair.teach(sorted(stream, key=pair.score)[:10], y=1, weight=5)
    pair.teach(stream[300:])
    assert "surprise" in pair.reached
    assert not pair.reached & {"takeover", "reversal"}


@pytest.mark.parametrize("delivery", [Delivery.PROMPT, Delivery.LATE, Delivery.SORTED])
def test_it_matches_through_one_long_run(pair, delivery):
    stream = lessons(500)
    pair.teach(stream[:200])
    pair.teach(of_class(1, stream[200:400]), delivery=delivery)
    pair.teach(stream[400:])
    pair.teach(of_class(1, stream)[:20], delivery=delivery)  # the first has not made this one usual
    pair.teach(stream[:20])
    assert pair.reached >= {"long run", "burst"}
    assert not pair.twin.runs.is_burst


@pytest.mark.parametrize("delivery", [Delivery.PROMPT, Delivery.LATE, Delivery.SORTED])
def test_it_matches_when_labels_always_come_sorted(pair, delivery):
    pair.teach(in_batches(lessons(480), 120), delivery=delivery)
    assert pair.reached >= {"sorted habits", "usual burst"}


@pytest.mark.parametrize(
    ("fair", "delivery"),
    [(0, Delivery.COMPLAINT), (200, Delivery.COMPLAINT), (200, Delivery.PROMPT)],
)
def test_it_matches_through_complaints(pair, fair, delivery):
    stream = lessons(1000, noise=0)
    pair.teach(stream[:fair])
    pair.teach(pair.mistakes(stream[fair:900]), delivery=delivery)
    pair.teach(stream[900:])
    assert "complaints" in pair.reached
    assert not pair.twin.trust.are_complaints


def test_it_matches_when_labels_come_early_and_then_in_their_turn(pair):
    stream = lessons(300)
    for start in range(0, len(stream), 50):
        pair.teach(of_class(1, stream[start : start + 50]), delivery=Delivery.EARLY)
        pair.teach(stream[start : start + 50], delivery=Delivery.LATE)
    assert pair.twin.one_class.labels[1] == 2 * len(of_class(1, stream))


def test_it_matches_through_a_takeover_and_its_end(pair):
    later = lessons(2500, seed=3)
    pair.teach(lessons(400))
    while "takeover" not in pair.reached:
        pair.teach([later.pop()])
    pair.teach(pair.mistakes(later[:50]), delivery=Delivery.COMPLAINT)
    pair.teach(pair.mistakes(later[50:300]))
    while pair.twin.takeover.is_changing:
        pair.teach([later.pop()])
    pair.teach(later[:50])
    assert "fast but wary" in pair.reached


def test_it_matches_when_a_takeover_waits_for_a_long_run_to_end(pair):
    later, takeover = lessons(500, seed=3), pair.twin.takeover
    pair.teach(lessons(400))
    while max(takeover.lead, takeover.sudden_lead) < 8:
        pair.teach([later.pop()])
    negatives = sorted(of_class(-1, later), key=pair.score)
    pair.teach(negatives[:8])  # all weights agree on these, so the lead stays
    pair.teach(negatives[-20:])
    assert "takeover put off" in pair.reached


def test_it_matches_through_reversals(pair):
    pair.teach(lessons(700, flip_every=300))
    assert pair.twin.reversals == 2
    assert "fast astray" in pair.reached
