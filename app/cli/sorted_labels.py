"""Telling a file that is sorted by label from a stream whose labels merely come in runs.

Each class is fitted, against all the others, with a few blocks of rows. A stray is a row of the
class outside its blocks, or a row of another class inside them. Sorting leaves few strays. A stream
in time order keeps mixing its classes between its long runs, and so leaves many.
"""

from math import lgamma, log

_MOST_BLOCKS = 10  # of one class, as when so many sorted files are joined
# As a share of the class, or of the other rows if those are fewer. It is divided by the number of
# blocks, since enough blocks fit a short stretch of any stream that has runs.
_MOST_STRAYS = 1 / 3
_SHORTEST_BLOCK = 3
_FEWEST_ROWS = 5
# A burst of one minor class among many mixed ones is no reason to give up the order of time.
_SMALLEST_SHARE = 0.01  # of the rows outside the commonest class
_ODDS_AGAINST_CHANCE = 5000


class LabelBlocks:
    """Tells whether the labels added to it are sorted. Its memory grows only with the classes."""

    def __init__(self) -> None:
        self._fits: dict[str, _Fit] = {}
        self._rows = 0

    def add(self, label: str) -> None:
        if label not in self._fits:
            self._fits[label] = _Fit()
        self._fits[label].add(self._rows)
        self._rows += 1

    def is_sorted(self) -> bool:
        fits = sorted(self._fits.values(), key=lambda fit: fit.rows)
        if len(fits) < 2:
            return False
        fewest_rows = max(_FEWEST_ROWS, _SMALLEST_SHARE * (self._rows - fits[-1].rows))
        rows, log_odds = 0, 0.0
        tried = fits[:1] if len(fits) == 2 else fits  # of two classes, each mirrors the other
        for fit in tried:
            # The more classes there are, the likelier it is that one of them fits by chance.
            if (own := fit.log_odds_against_chance(self._rows) - log(len(tried))) > 0:
                rows += min(fit.rows, self._rows - fit.rows)
                log_odds += own
        return rows >= fewest_rows and log_odds >= log(_ODDS_AGAINST_CHANCE)


class _Fit:
    """The fewest strays that one class can have in up to 1, 2, … blocks, by dynamic programming."""

    def __init__(self) -> None:
        self.rows = 0
        self._end = 0  # the position after the class's latest row
        self._run = 0  # its rows just before there, which the lists do not count yet
        # By the number of blocks less one: with the last block still open, and with it closed.
        self._open = [0] * _MOST_BLOCKS
        self._closed = [0] * _MOST_BLOCKS

    def add(self, position: int) -> None:
        if gap := position - self._end:
            self._open, self._closed = self._after_run(gap)
            self._run = 0
        self.rows += 1
        self._run += 1
        self._end = position + 1

    def log_odds_against_chance(self, all_rows: int) -> float:
        """Estimate the log odds against a random order fitting the blocks as well as this one.

        Return 0 if the class does not lie in blocks.
        """
        rows = min(self.rows, all_rows - self.rows)
        _, closed = self._after_run(all_rows - self._end)
        best = 0.0
        for blocks, strays in enumerate(closed, 1):
            if strays <= _MOST_STRAYS * rows / blocks and blocks * _SHORTEST_BLOCK <= rows:
                # The size of the class settles the last edge.
                as_good = _log_choose(all_rows, 2 * blocks - 1) + _log_choose(all_rows, strays)
                best = max(best, _log_choose(all_rows, rows) - as_good)
        return best

    def _after_run(self, gap: int) -> tuple[list[int], list[int]]:
        """Return `_open` and `_closed` after the current run and `gap` rows of other classes."""
        run = self._run
        # The run extends an open block, or opens one more, or else is so many strays.
        inside = list(map(min, self._open, [self.rows - run, *self._closed]))
        closed = [min(a, b + run) for a, b in zip(inside, self._closed, strict=True)]
        return [strays + gap for strays in inside], closed


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
