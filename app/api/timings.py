"""The histogram of request times, which a server's workers share.

It is kept in an anonymous file, so no cleaner of temporary files can delete it. Each worker locks
one part of the file and writes only there. A lock ends with its process, so a replacement worker
takes over the part and continues its counts.
"""

import fcntl
import mmap
import os
import sys
import tempfile
from bisect import bisect_left
from contextlib import suppress
from multiprocessing.reduction import DupFd
from typing import Any, Self

import numpy as np

from learners.kernels.arrays import Floats

Series = tuple[str, ...]  # method, route and status

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, float("inf"))

# The figures are a count for each bucket, and then the sum of the seconds.
_ROW = np.dtype([("series", "S160"), ("figures", np.float64, len(BUCKETS) + 1)])
_ROWS = 1024  # more than there are routes times statuses
_PART_BYTES = _ROWS * _ROW.itemsize


class Timings:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._rows: Any = None
        self._figures: dict[Series, Any] = {}

    @classmethod
    def blank(cls) -> Self:
        if sys.platform == "linux":  # where a container may have no folder to write to
            return cls(os.memfd_create("driftline-timings"))
        with tempfile.TemporaryFile() as file:
            return cls(os.dup(file.fileno()))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a duplicate of the descriptor, which a spawned worker inherits."""
        return _inherited, (DupFd(self._descriptor),)

    def observe(self, series: Series, seconds: float) -> None:
        figures = self._figures.get(series) or self._add(series)
        figures[bisect_left(BUCKETS, seconds)] += 1
        figures[-1] += seconds

    def totals(self) -> dict[Series, Floats]:
        """Sum the histograms of all workers, including those that have ended."""
        size = os.fstat(self._descriptor).st_size
        if not size:
            return {}
        # Not through a map of its own: closing that would release this process's lock.
        rows = np.frombuffer(os.pread(self._descriptor, size, 0), _ROW)
        # Read again, since a name is sure to be whole only once it has a count.
        names = np.frombuffer(os.pread(self._descriptor, size, 0), _ROW)["series"]
        totals: dict[Series, Floats] = {}
        for index in np.flatnonzero(rows["figures"].any(axis=1)):
            series = tuple(names[index].decode().split())
            totals[series] = totals.get(series, 0.0) + rows["figures"][index]
        return totals

    def _add(self, series: Series) -> Any:
        if self._rows is None:
            self._rows = np.frombuffer(self._claim_part(), _ROW)
        name, names = " ".join(series).encode(), self._rows["series"]
        index = np.isin(names, [name, b""]).argmax()
        if not names[index]:
            names[index] = name
        self._figures[series] = memoryview(self._rows["figures"][index])
        return self._figures[series]

    def _claim_part(self) -> mmap.mmap:
        start = 0
        while not self._lock(start):
            start += _PART_BYTES
        # The last row is never used. Unlike truncating, writing there cannot shorten the file.
        os.pwrite(self._descriptor, b"\0", start + _PART_BYTES - 1)
        return mmap.mmap(self._descriptor, _PART_BYTES, offset=start)

    def _lock(self, start: int) -> bool:
        with suppress(BlockingIOError):
            fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, start)
            return True
        return False


def _inherited(duplicate: Any) -> Timings:
    return Timings(duplicate.detach())
