"""Scoring rows while only one class has labels.

The weights then favour that class for every instance, since no label has shown what the other class
is like. So an instance gets a non-zero score only if it resembles the labelled ones: more of its
features must favour the class than chance would explain. The score's magnitude is at most 1.
"""

import numpy as np

from learners.auto import slow_weights
from learners.auto.experts import Experts
from learners.kernels.arithmetic import log
from learners.kernels.arrays import Record
from learners.kernels.jit import inline
from learners.sparse.vector import Row

# An unrelated row has known features too, such as the commonest words. The least chance of that
# grows by this much with each of the first three labels.
_LEAST_CHANCE = 0.1
_MEMORY = 20.0  # rows
_SCEPTICISM = 1.5

# Up to _STRAYS negative labels are taken for slips if positives are _LOPSIDED times as many.
_STRAYS, _LOPSIDED = 2, 10

TOTALS = {
    "negative_labels": np.int64,
    "positive_labels": np.int64,
    # Decaying counts over recent rows: the entries with a known feature, and all entries.
    "known_entries": np.float64,
    "recent_entries": np.float64,
}


@inline
def only_class(totals: Record) -> float:
    """Return the only class with labels, −1 or +1, or 0 if both or neither have labels."""
    negatives, positives = totals.negative_labels, totals.positive_labels
    if negatives <= _STRAYS and positives > _LOPSIDED * negatives:
        return 1.0
    return -1.0 if negatives and not positives else 0.0


@inline
def score(totals: Record, panel: Experts, x: Row, has_intercept: bool, has_numbers: bool) -> float:
    """Return the clipped log-likelihood ratio that the row is related to the labelled ones.

    The more labels there are, the fewer unknown features a related row is expected to have.
    """
    y, entries = only_class(totals), len(x.columns) - has_intercept
    known = _known(panel, x, entries, y)
    labels = float(totals.negative_labels + totals.positive_labels)
    if not has_numbers and _rows_shared(panel, x, entries) > labels * entries / 2:
        return y  # the labelled instances are much alike, and so is this one
    chance = max(totals.known_entries / (totals.recent_entries + 1), _LEAST_CHANCE * min(labels, 3))
    closeness = (labels + 1) ** 2
    evidence = known * log((1 - (1 - chance) / closeness) / chance)
    evidence -= (entries - known) * log(closeness) + _SCEPTICISM * log(labels)
    return y * min(max(evidence, 0.0), 1.0) + 0.0


@inline
def observe(totals: Record, panel: Experts, x: Row, label: float, has_intercept: bool) -> None:
    """Count the label and the row's known features. Call this before the label is learned."""
    y = only_class(totals)
    if y != 0:
        entries = len(x.columns) - has_intercept
        known = _known(panel, x, entries, y)
        totals.known_entries += known - totals.known_entries / _MEMORY
        totals.recent_entries += entries - totals.recent_entries / _MEMORY
    totals.negative_labels += label < 0
    totals.positive_labels += label > 0


@inline
def _known(panel: Experts, x: Row, entries: int, y: float) -> int:
    known = 0
    for k in range(entries):
        known += y * x.values[k] * slow_weights.weight(panel, x.slots[x.columns[k]]) > 0
    return known


@inline
def _rows_shared(panel: Experts, x: Row, entries: int) -> float:
    total = 0.0
    for k in range(entries):
        slot = x.slots[x.columns[k]]
        total += panel.features[slot].count if panel.standing[slot] != 0 else 0.0
    return total
