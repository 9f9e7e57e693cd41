"""Telling when the labelled predictions were picked, and are no fair sample of the traffic.

The model never sees the predictions that get no label. Their serial numbers tell how many there
were, and the labelled ones tell whether chance could have chosen them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from app.model.scoring.recent import CERTAIN, Columns, Mark
from learners.kernels.arrays import Integers

ALL = 0.97  # of the predictions, allowing for the serials of several workers

_NEIGHBOURS = 16
_DENSE = 0.8  # a stretch of predictions with this share labelled leaves little to pick

LEAST_EXPECTED = 15  # of other classes in a run, for their absence to mean anything
_ONE_STRAY_IN = 30
_LEAST_DUE = 3
_LATEST_ANSWERS, _LATEST_LABELS = 200, 500

_ODDS_IF_PICKED, _LEAST_PICKED = 2, 10

_LATEST_MISTAKES = 50
_LEAST_PROMISED = 8  # right answers, for their absence to mean anything

_LEAST_UNSURE, _LEAST_FOR_A_CUT, _MOST_FOR_A_CUT = 30, 150, 500
_LEAST_DOUBT = CERTAIN / 125  # nearer to certainty, doubt ends abruptly in any sample


def coverage(serials: Integers) -> float | None:
    """The share that these have of all predictions from the first of them to the last."""
    if len(serials) == 0 or serials.min() == 0:
        return None
    return min(len(serials) / (int(serials.max() - serials.min()) + 1), 1.0)


def is_sampled(serials: Integers) -> NDArray[np.bool_]:
    """For each labelled prediction, whether many of those around it have no label."""
    reach = min(_NEIGHBOURS, len(serials) - 1)
    if reach < 1:
        return np.zeros(len(serials), np.bool_)
    order = np.argsort(serials, kind="stable")
    ranked = serials[order]
    starts_dense_stretch = _DENSE * (ranked[reach:] - ranked[:-reach]) <= reach
    sampled = np.empty(len(serials), np.bool_)
    sampled[order] = ~np.convolve(starts_dense_stretch, np.ones(reach + 1, np.bool_))
    return sampled


def picked_by_marks(labels: Columns) -> int:
    """How many labels were picked by their marks: 0, unless far more are marked than is usual."""
    marked = labels.at(labels.marks != Mark.NONE)
    if not marked.size or (coverage(marked.serials) or 0) >= ALL:
        return 0
    wanted = CERTAIN * int(np.count_nonzero(marked.marks != Mark.PASSED))
    due, total = int(marked.wanted_shares.sum()), CERTAIN * marked.size
    is_beyond_chance = (wanted - due) ** 2 * total > 4**2 * CERTAIN * due * (total - due)
    has_high_odds = wanted * (total - due) > _ODDS_IF_PICKED * due * (total - wanted)
    is_plain = wanted - due > _LEAST_PICKED * CERTAIN
    return marked.size if is_plain and is_beyond_chance and has_high_odds else 0


def latest_run(values: Integers) -> tuple[int, int]:
    """The class that the latest values nearly all have, and how far back that holds."""
    if len(values) == 0:
        return 0, 0
    value = int(np.bincount(values[-_NEIGHBOURS:]).argmax())
    is_other = values[::-1] != value
    lengths = np.arange(1, len(values) + 1)
    fitting = lengths[~is_other & (_ONE_STRAY_IN * is_other.cumsum() <= lengths)]
    return value, int(fitting.max(initial=0))


def right_with_other_answers(before: Columns, answer: int) -> int:
    """Their share, in CERTAIN. Picking starts at once, but a model gives up a class by degrees."""
    hits = (before.answers != answer) & (before.answers == before.labels)
    return min(_share(hits), _share(hits[-_LATEST_ANSWERS:]))


def most_due_if_picked(before: Columns, answer: int) -> int:
    """Midway between the share of other labels in the traffic and that under this answer."""
    latest = before.at(slice(-_LATEST_LABELS, None))
    is_other = latest.labels != answer
    return (_share(is_other) + _share(is_other[latest.answers == answer])) // 2


def has_other_answers(rows: Columns, answer: int) -> bool:
    """More than strays, for the labels of other classes that there are."""
    given = int(np.count_nonzero(rows.answers != answer))
    return given >= max(_LEAST_DUE, int(np.count_nonzero(rows.labels != answer)) / 10)


def lacks_other_answers(run: Columns, answer: int, right_before: float) -> bool:
    """`right_before` is the share of earlier answers that were of another class, and right.

    Traffic that has turned to one class would lack the other labels as well.
    """
    given = int(np.count_nonzero(run.answers != answer))
    due, expected = int(np.count_nonzero(run.labels != answer)), right_before * run.size
    return due >= _LEAST_DUE and expected >= LEAST_EXPECTED and 5 * given <= min(due, expected / 2)


def reported_mistakes(sample: Columns) -> int:
    """How many of the latest labels seem to have been sent because the answer was wrong."""
    for part in (sample, sample.at(slice(-_LATEST_MISTAKES, None))):
        right = int(np.count_nonzero(part.labels == part.answers))
        promised = int(part.confidences.sum()) / CERTAIN
        if (
            (promised >= _LEAST_PROMISED and 20 * right <= part.size)
            or is_far_below(right, promised / 3)
            or is_far_below(right, _right_by_chance(part))
        ):
            return part.size
    return 0


def is_far_below(count: int, expected: float) -> bool:
    """By more than noise, and by more than a tenth."""
    return count + 3 * math.sqrt(expected) < 0.9 * expected


def is_less_sure(confidences: Integers, usual: int) -> bool:
    """Whether the model had far more doubt about these than about labels that were not picked."""
    if len(confidences) < _LEAST_UNSURE:
        return False
    doubt, usual_doubt = CERTAIN - int(confidences.sum()) / len(confidences), CERTAIN - usual
    as_sure = int(np.count_nonzero(confidences >= usual))
    more = doubt - usual_doubt
    is_far = more > max(usual_doubt / 2, CERTAIN / 10) or more > max(2 * usual_doubt, CERTAIN / 25)
    return is_far and 4 * as_sure < len(confidences)


def is_cut_off(confidences: Integers) -> bool:
    """Whether confidence stops dead at one level, as under a rule such as "review below 0.7".

    In a fair sample it thins out towards its highest value, and that moves as the model learns.
    """
    doubts = CERTAIN - confidences[-_MOST_FOR_A_CUT:]
    if len(doubts) < _LEAST_FOR_A_CUT:
        return False
    ranked, size = np.sort(doubts), len(doubts)
    least, near, first, third = (int(ranked[size * at // 100]) for at in (0, 2, 10, 30))
    if least < _LEAST_DOUBT:
        return False
    # Ratios, as doubt shrinks by factors. Unlike logarithms, roots are the same on every CPU.
    tenth = math.sqrt(third / first)  # what a tenth of them span, some way from the edge
    half = math.sqrt(tenth)
    quarter = math.sqrt(half)
    is_abrupt = quarter < first / least < tenth * tenth and near / least < half
    is_steady = all(int(part.min()) / least < quarter for part in np.array_split(doubts, 3))
    return tenth > 1.015 and is_abrupt and is_steady


def _share(flags: NDArray[np.bool_]) -> int:
    return CERTAIN * int(np.count_nonzero(flags)) // max(len(flags), 1)


def _right_by_chance(sample: Columns) -> float:
    """How many would be right if the same answers were dealt out at random."""
    counts = np.bincount(sample.labels, minlength=int(sample.answers.max()) + 1)
    return int(counts[sample.answers].sum()) / sample.size
