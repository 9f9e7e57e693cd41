"""The public data sets, which are not part of this project. docs/reproduction.md names them."""

import functools
import os
import random
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_svmlight_file

from learners.kernels.arrays import Floats

FOLDER = Path(os.environ.get("DATA") or Path(__file__).parents[2] / "shared" / "data")

# Zhai et al.'s Table II: how many concepts a stream has (p), and how many of the liked newsgroups
# are swapped at each change (q).
TABLE_II = {
    "zeroDt": (1, 0),
    "oneDtTwo": (2, 1),
    "oneDtFour": (2, 2),
    "oneDtSix": (2, 3),
    "threeDtTwo": (4, 1),
    "threeDtFour": (4, 2),
    "threeDtSix": (4, 3),
}
# ibm.pc.hardware, mac.hardware, rec.autos, rec.motorcycles, sci.electronics and sci.med
_NEWSGROUPS = (4, 5, 8, 9, 13, 14)
_ROWS_PER_NEWSGROUP = 760


class Examples(NamedTuple):
    xs: Any  # a SciPy CSR matrix
    ys: Floats

    def at(self, rows: Any) -> "Examples":
        return Examples(self.xs[rows], self.ys[rows])

    def shuffled(self, chance: np.random.Generator) -> "Examples":
        return self.at(chance.permutation(len(self.ys)))

    def percent_right(self, scores: Floats) -> float:
        return float(100 * np.mean((scores > 0) == (self.ys > 0)))

    def items(self) -> list[dict[str, Any]]:
        """For /feedback/batch."""
        rows = self.xs.tolil()
        return [
            {"features": dict(zip(map(str, columns), values, strict=True)), "label": y}
            for columns, values, y in zip(rows.rows, rows.data, self.ys.tolist(), strict=True)
        ]


def paper_file(name: str, folder: Path = FOLDER) -> Path:
    return folder / "paper" / f"{name}.svm.gz"


@functools.cache
def read(name: str, folder: Path = FOLDER) -> tuple[Any, Floats]:
    """The rows and their labels. Columns keep the file's numbers, so that two files agree."""
    path = paper_file(name, folder)
    try:
        xs, labels = load_svmlight_file(str(path), zero_based=True)
    except (ValueError, OSError, EOFError) as error:
        raise BadData(f"{path} is not a gzipped svmlight file: {error}") from None
    return xs, labels


class BadData(ValueError):
    """A file cannot serve as the data set that it is named for."""


def has_stationary_set(name: str, folder: Path) -> bool:
    return _is_split(name, folder) or paper_file(name, folder).exists()


def stationary_set(
    name: str, test_share: float, seed: int, folder: Path = FOLDER
) -> tuple[Examples, Examples]:
    """Train and test: the files' own split, or for a single file a new one with each seed."""
    if _is_split(name, folder):
        return _binary(f"{name}.train", folder), _binary(f"{name}.test", folder)
    whole = _binary(name, folder).shuffled(np.random.default_rng(seed))
    held_out = round(test_share * len(whole.ys))
    return whole.at(slice(held_out, None)), whole.at(slice(held_out))


def drifting_news(
    group: str,
    seed: int,
    folder: Path = FOLDER,
    *,
    transition: int = 0,
    topics: tuple[int, ...] = _NEWSGROUPS,
) -> Examples:
    """A stream of Table II. Those of one seed share their order and their first concept.

    Over `transition` rows around each change, the new concept labels a growing share.
    """
    (xs, newsgroups), (concepts, swaps) = read("20ng", folder), TABLE_II[group]
    rows = [row for n in topics for row in np.flatnonzero(newsgroups == n)[:_ROWS_PER_NEWSGROUP]]
    if missing := set(topics) - set(newsgroups):
        raise BadData(f"{paper_file('20ng', folder)} has no row with the label {min(missing)}")
    chance = random.Random(seed)
    chance.shuffle(rows)

    liked, labellings = set(chance.sample(topics, 3)), []
    for _ in range(concepts):
        labellings.append(np.where(np.isin(newsgroups[rows], list(liked)), 1, -1))
        others = sorted(set(topics) - liked)
        liked ^= {*chance.sample(sorted(liked), swaps), *chance.sample(others, swaps)}
    times = np.arange(len(rows))
    blurred = times + transition * np.random.default_rng(seed).uniform(-0.5, 0.5, len(rows))
    concept = np.clip(blurred * concepts // len(rows), 0, concepts - 1).astype(int)
    return Examples(xs[rows], np.array(labellings, np.float64)[concept, times])


def _is_split(name: str, folder: Path) -> bool:
    return all(paper_file(f"{name}.{part}", folder).exists() for part in ("train", "test"))


def _binary(name: str, folder: Path) -> Examples:
    xs, labels = read(name, folder)
    if len(classes := np.unique(labels)) != 2:
        raise BadData(f"{paper_file(name, folder)} must have two labels, not {len(classes)}")
    return Examples(xs, np.where(labels == classes[1], 1.0, -1.0))
