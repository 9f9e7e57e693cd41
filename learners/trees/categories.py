"""What is known of one category: the labels that it has had, and its usual amounts."""

import math

import numpy as np

from learners.kernels.arrays import Floats, Record
from learners.kernels.jit import inline

AMOUNTS = 4  # so many numbers are also compared with their usual size for each category

_RECENT_MEMORY, _USUAL_MEMORY, RATE_MEMORY = 2.5, 20.0, 2000.0  # labels of the category
_LEAST_LEAD = 0.2  # a class with a smaller share of a category's labels gives way to another
_STILL_HELD = 0.99  # after each label, since a held one may be erased and never come

CATEGORY = np.dtype(
    [
        ("count", np.float32),
        ("code", np.float32),
        ("leader", np.float32),  # with two classes 1, and otherwise the class that it mostly has
        ("rate", np.float32),  # of that class
        ("recent_rate", np.float32),
        ("held", np.float32),  # labels of that class that are reported, and not yet learned
        ("usual", np.float32, AMOUNTS),  # on a log scale
    ]
)


@inline
def learn(own: Record, label: int, weight: float, amounts: Floats, is_binary: bool) -> None:
    own.count += weight
    own.held *= _STILL_HELD
    step = weight / min(own.count + 1, RATE_MEMORY)
    if not is_binary and label != own.leader and own.rate < max(step, _LEAST_LEAD):
        own.leader, own.rate, own.recent_rate = label, 0, 0
    own.rate += step * ((label == own.leader) - own.rate)
    own.recent_rate += weight * ((label == own.leader) - own.recent_rate) / _RECENT_MEMORY
    for amount in range(AMOUNTS):
        if not math.isnan(amounts[amount]):
            step = weight / min(own.count, _USUAL_MEMORY) if own.usual[amount] != 0 else 1.0
            own.usual[amount] += step * (amounts[amount] - own.usual[amount])
