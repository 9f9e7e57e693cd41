import numpy as np


def single(value):
    """What is kept of it in single precision."""
    return np.float64(np.float32(value))


def clip(value, least, most):
    return min(max(value, least), most)


def fading(excess):
    return 1 / (1 + max(excess, 0) ** 2)
