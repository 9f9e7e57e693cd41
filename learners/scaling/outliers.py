"""Screening a number's values for outliers before they update its statistics.

A value is suspect if it is far from the others, or is a customary sentinel such as -999. A suspect
value does not update the statistics. If it repeats, it is a sentinel and becomes a category of its
own. Wild values, which are huge and all different, share one category. If most values stop fitting
the statistics, the level or the unit has changed, and the statistics restart.
"""

import numpy as np

from learners.kernels.arrays import Record
from learners.kernels.jit import inline
from learners.scaling import columns, samples

ORDINARY, SENTINEL, WILD = range(3)

_SUSPECTS = 3

SCREEN = np.dtype(
    [
        ("suspects", np.float64, _SUSPECTS),
        ("sightings", np.float32, _SUSPECTS),  # of each suspect; they fade
        ("negatives", np.float32),  # how many other values were below 0; it fades too
        (
            "wilds",
            np.float32,
        ),  # how many were far, of another order of magnitude, and new; it fades
        ("least_step", np.float32),  # from one value to a different next one, or 0 before any
        ("misfits", np.float32),  # recent values that did not fit, minus those that did
        ("is_settled", np.uint16),  # if so, `sample` holds misfits, not the first values
        ("sample_size", np.uint16),
        ("sample", np.float32, samples.SIZE),
    ]
)

_FADE = 1 - 1 / 1000
_REPEATED, _COMMON = 1.5, 3.5  # sightings
_FADED = 1e-3
_FEW_NEGATIVES = 1.5
_FAR_STEPS = 3
_LONGEST_START = 200  # values
_MISFITS_FOR_A_RESTART = 40
_WEAK_FIT = 0.1  # a repeat is weak evidence of a fit, and so is 0, which fits any unit


@inline
def kind_of(column: Record, screen: Record, x: float) -> int:
    """Classify a value. A rare large one stays ORDINARY, since it may be what marks a fraud."""
    if not column.has_varied:
        return ORDINARY
    is_common = _sightings(screen, x) >= _COMMON
    if _is_customary(column, screen, x):
        return SENTINEL if is_common or (x < 0 and _is_far(column, screen, x)) else ORDINARY
    if is_common and _is_far(column, screen, x):
        return SENTINEL
    if screen.wilds >= _COMMON and _is_far(column, screen, x) and columns.is_huge(column, x):
        return WILD
    return ORDINARY


@inline
def admit(column: Record, screen: Record, x: float) -> bool:
    """Update the screen with a value, and return whether the column should learn it too."""
    if not column.has_varied:
        if x == 1:  # as a category always is
            return True
        _clear(screen)
        column.has_varied = 1.0
    _fade(screen)
    if _is_customary(column, screen, x):
        _sight(screen, x)
        return False
    if x != column.previous and column.values > 0:
        step = max(abs(x - column.previous), 1e-30)
        screen.least_step = min(step, screen.least_step or step)
    if screen.is_settled:
        is_admitted = _admit_later(column, screen, x)
    else:
        is_admitted = _admit_at_the_start(column, screen, x)
    screen.negatives += is_admitted and x < 0
    return is_admitted


@inline
def _admit_later(column: Record, screen: Record, x: float) -> bool:
    is_far = _is_far(column, screen, x)
    if is_far:
        _sight(screen, x)
        if _sightings(screen, x) < _REPEATED:
            screen.wilds += columns.is_huge(column, x)
            _count_misfit(column, screen, x)
    elif x == column.previous or x == 0:
        _count_fit(screen, _WEAK_FIT)
    elif columns.is_misfit(column, x):
        _count_misfit(column, screen, x)
    else:
        _count_fit(screen, 1.0)
    return not is_far


@inline
def _admit_at_the_start(column: Record, screen: Record, x: float) -> bool:
    """Judge `x` and the statistics against the sample, since early values may be wild."""
    screen.sample_size = samples.insert(screen.sample, screen.sample_size, x)
    sample, is_inlier = screen.sample[: screen.sample_size], True
    if len(sample) >= 3 and column.nonzeros >= 3:
        centre, reach = samples.bounds(sample)
        if columns.distance(column, centre) > reach:
            _restart(column, screen)
        is_inlier = bool(abs(np.float32(x) - centre) <= reach)
    if not is_inlier:
        _sight(screen, x)
    if len(sample) == samples.SIZE or column.values >= _LONGEST_START:
        screen.is_settled, screen.sample_size = 1, 0
    return is_inlier


@inline
def _count_fit(screen: Record, evidence: float) -> None:
    screen.misfits = max(screen.misfits - evidence, 0.0)
    if screen.misfits == 0:
        screen.sample_size = 0


@inline
def _count_misfit(column: Record, screen: Record, x: float) -> None:
    screen.misfits += 1
    screen.sample_size = samples.insert(screen.sample, screen.sample_size, x)
    if screen.misfits >= min(_MISFITS_FOR_A_RESTART, 4 + column.taught / 4):
        _restart(column, screen)
        screen.misfits = screen.wilds = screen.sample_size = 0


@inline
def _restart(column: Record, screen: Record) -> None:
    start, stop = samples.inliers(screen.sample[: screen.sample_size])
    columns.restart(column, screen.sample[start:stop])


@inline
def _is_far(column: Record, screen: Record, x: float) -> bool:
    """Whether `x` is an outlier. A flag's rare value is not, since it is only one step away."""
    return abs(x - column.mean) > _FAR_STEPS * screen.least_step and columns.is_far(column, x)


@inline
def _is_customary(column: Record, screen: Record, x: float) -> bool:
    """Whether `x` is ±999, ±9999 and so on, or -1, -9 or -99 where negatives are rare.

    These need not be far, since a common sentinel would have widened the statistics to include it.
    """
    if x == -1 or x == -9 or x == -99:
        is_sign = x == -1 and column.nonzeros >= 3 and column.log_size == 0  # beside 0 and 1 alone
        return bool(not is_sign and screen.negatives < _FEW_NEGATIVES + _sightings(screen, x) / 4)
    nines = 999.0
    while nines < min(abs(x), 1e14):
        nines = 10 * nines + 9
    return abs(x) == nines


@inline
def _sightings(screen: Record, x: float) -> float:
    for n in range(_SUSPECTS):
        if screen.suspects[n] == x:
            return float(screen.sightings[n])
    return 0.0


@inline
def _sight(screen: Record, x: float) -> None:
    """Count a sighting of a suspect value. A new suspect replaces the one seen least."""
    least = 0
    for n in range(_SUSPECTS):
        if screen.suspects[n] == x:
            screen.sightings[n] += 1
            return
        if screen.sightings[n] < screen.sightings[least]:
            least = n
    screen.suspects[least], screen.sightings[least] = x, 1


@inline
def _fade(screen: Record) -> None:
    """Decay the counts, and set tiny ones to 0 because subnormal numbers are slow."""
    for n in range(_SUSPECTS):
        screen.sightings[n] *= _FADE if screen.sightings[n] > _FADED else 0.0
    screen.negatives *= _FADE if screen.negatives > _FADED else 0.0
    screen.wilds *= _FADE if screen.wilds > _FADED else 0.0


@inline
def _clear(screen: Record) -> None:
    for n in range(_SUSPECTS):
        screen.suspects[n] = screen.sightings[n] = 0
    for n in range(samples.SIZE):
        screen.sample[n] = 0
    screen.negatives = screen.wilds = screen.least_step = 0
    screen.misfits = screen.is_settled = screen.sample_size = 0
