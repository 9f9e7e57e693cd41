"""Operations on dense vectors. Sums are exact or sequential, and so the same on every CPU."""

import math

import numpy as np

from learners.kernels.arrays import Floats, Integers


def soft(vector: Floats, threshold: float) -> Floats:
    within: Floats = vector.clip(-threshold, threshold)
    return vector - within


def projected(vector: Floats, radius: float) -> Floats:
    """The nearest point of the ℓ1 ball (Duchi et al. 2008)."""
    if math.fsum(np.abs(vector)) <= radius:
        return vector
    magnitudes = np.sort(np.abs(vector))[::-1]
    thresholds = (np.cumsum(magnitudes) - radius) / np.arange(1, len(vector) + 1)
    return soft(vector, thresholds.max())


def truncated(vector: Floats, kept: Integers) -> Floats:
    result = np.zeros_like(vector)
    result[kept] = vector[kept]
    return result


def dilated_soft(vector: Floats, epsilon: float, sparsity: int, radius: float) -> Floats:
    """Soft thresholding, stretched to be no shorter than a sparse vector within ε of this one."""
    shrunk = soft(vector, epsilon)
    norm = math.fsum(np.abs(shrunk[shrunk != 0]))
    return shrunk / norm * min(norm + 2 * sparsity * epsilon, radius) if norm else shrunk


def doublings(last: int) -> list[int]:
    """1, 2, 4 and so on, and `last`."""
    return [*(2**power for power in range((last - 1).bit_length())), last]
