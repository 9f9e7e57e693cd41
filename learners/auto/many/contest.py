"""Choosing the few classes that one label concerns, and finding their pairs.

The contenders are the label's class and its best rivals. They take the first seats. The next seat
is a stand-in's, which speaks for all other classes and learns nothing. Without it a weak model
would seem to score only wrong classes highly, and its experts would get negative coefficients.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from learners.auto.many import pairs as blocks
from learners.auto.many.pairs import Pairs
from learners.kernels.arrays import Bytes, Floats, Integers, Record, Records, new_record, struct
from learners.kernels.jit import inline
from learners.kernels.memory_access import prefetch
from learners.sparse.vector import Row

MOST_CONTENDERS = 8
SEATS = MOST_CONTENDERS + 1

_UNSEATED = SEATS  # a spare column of `offsets` takes those classes, so `locate` needs no branch
_LEAST_CONTENDERS = 3
_FARTHEST_RIVAL = 7.0  # in score, behind the best class

_COUNTS = struct(
    contenders=np.int64,
    seated=np.int64,  # with no class left to stand in, a class without any weight does
    others=np.int64,  # the classes that the stand-in speaks for
)


class Contest(NamedTuple):
    """That of one row. The arrays are reused from row to row."""

    counts: Record
    classes: Integers  # by seat
    seats: Bytes  # by class
    offsets: Integers  # by entry and seat: where the pair is in its feature's block, or ABSENT
    sizes: Integers  # by entry: that of the block, when the offsets were found

    @classmethod
    def blank(cls, classes: int, entries: int) -> Self:
        seats = np.full(classes, _UNSEATED, np.uint8)
        found = np.empty((entries, SEATS + 1), np.int64), np.empty(entries, np.int64)
        return cls(new_record(_COUNTS), np.zeros(SEATS, np.int64), seats, *found)


@inline
def seat(contest: Contest, classes: Records, scores: Floats, labels: Floats, turn: int) -> None:
    """The other classes stand in by turns. One that has had no label takes no part."""
    counts, chosen = contest.counts, contest.classes
    for k in chosen[: counts.seated]:
        contest.seats[k] = _UNSEATED
    others = _choose_contenders(contest, classes, scores, labels)
    for c in range(counts.contenders):
        contest.seats[chosen[c]] = c
    counts.seated, counts.others = counts.contenders + (others > 0), max(others, 1)
    passed = 0
    for k in range(len(scores) if others else 0):
        passed += contest.seats[k] == _UNSEATED and _is_rival(classes, labels, k)
        if passed > turn % others:
            chosen[counts.contenders], contest.seats[k] = k, counts.contenders
            break


@inline
def locate_all(contest: Contest, pairs: Pairs, x: Row) -> None:
    """Find the seated classes' pairs, and start to fetch their beliefs."""
    for k, column in enumerate(x.columns):
        feature = pairs.features[x.slots[column]]
        locate(contest, pairs, feature, k)
        for c in range(contest.counts.seated):
            prefetch(pairs.beliefs, feature.start + max(contest.offsets[k, c], 0))


@inline
def locate(contest: Contest, pairs: Pairs, feature: Record, entry: int) -> None:
    blocks.locate(pairs, feature, contest.seats, contest.offsets[entry])
    contest.sizes[entry] = feature.size


@inline
def _choose_contenders(contest: Contest, classes: Records, scores: Floats, labels: Floats) -> int:
    """Returns the number of rivals that are left out.

    A label has several classes if they were merged, and then the best of those takes it.
    """
    chosen, label, best, rivals = contest.classes, -1, -math.inf, 0
    for k in range(len(scores)):
        best = max(best, scores[k])
        if labels[k] > 0 and (label < 0 or scores[k] > scores[label]):
            label = k
    chosen[0], count = label, 1
    for k in range(len(scores)):
        if not _is_rival(classes, labels, k):
            continue
        rivals, is_full = rivals + 1, count == MOST_CONTENDERS
        if not is_full or scores[k] > scores[chosen[count - 1]]:
            place, count = count - is_full, count + (not is_full)
            while place > 1 and scores[chosen[place - 1]] < scores[k]:
                chosen[place], place = chosen[place - 1], place - 1
            chosen[place] = k
    while count > _LEAST_CONTENDERS and scores[chosen[count - 1]] < best - _FARTHEST_RIVAL:
        count -= 1
    contest.counts.contenders = count
    return rivals + 1 - count


@inline
def _is_rival(classes: Records, labels: Floats, k: int) -> bool:
    return bool(labels[k] <= 0 and classes[k].labels > 0)
