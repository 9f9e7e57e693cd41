"""Choosing which features get a weight, and which to drop when the model reaches `max_weights`.

Most words are seen only once. So a row that the model already answers well brings no new feature.

For `auto`, the sparse vector holds each feature's standing instead of its weight, so the vector's
cap drops the least important feature. The standing is |slow weight|·√count. It is computed when the
feature is seen, and decays until it is seen again.
"""

import math

import numpy as np

from learners.auto.experts import STEADY
from learners.kernels.arrays import Record, Records
from learners.kernels.jit import inline
from learners.sparse import vector
from learners.sparse.rows import Delivery
from learners.sparse.vector import Row, Vector

_LEAST_STANDING = 1e-100
_SURE_MARGIN = 5.5


@inline
def is_news(totals: Record, margin: float, delivery: int) -> bool:
    """Whether a row's new features get weights. `margin` is its label times its score."""
    is_steady = not (totals.is_changing or delivery == Delivery.EARLY.value)
    return bool(margin < _SURE_MARGIN or not is_steady)


@inline
def renew(w: Vector, features: Records, x: Row, is_news: bool, max_weights: int) -> None:
    vector.multiply(w, 1 - 0.5 / max_weights)
    for k in range(len(x.columns)):
        slot, standing = x.slots[x.columns[k]], 0.0
        feature = features[slot]
        if w.raw[slot] == 0 and not is_news:
            continue
        # The steady expert is never restarted, so a feature that it knows keeps a weight.
        if feature.means[STEADY] != 0 or feature.slow_weight != 0:
            standing = abs(np.float64(feature.slow_weight)) * math.sqrt(max(feature.count, 1.0))
            standing = max(standing, _LEAST_STANDING)
        vector.assign(w, slot, standing / w.header.scale)
    vector.cap(w, max_weights)
