"""The public data sets, which are not part of this project. docs/performance.md names them."""

import os
import random
from pathlib import Path
from typing import Any

from app.cli.readers import read_records

FOLDER = Path(os.environ.get("DATA") or Path(__file__).parents[2] / "shared" / "data")

Item = dict[str, Any]

# ibm.pc.hardware, mac.hardware, rec.autos, rec.motorcycles, sci.electronics and sci.med
_TABLE_II_GROUPS = (4, 5, 8, 9, 13, 14)
_ROWS_PER_GROUP = 760


def paper_file(name: str) -> Path:
    return FOLDER / "paper" / f"{name}.svm.gz"


def paper_set(name: str) -> list[Item]:
    return [record.item for record in read_records(paper_file(name))]


def drifting_news(news: list[Item], concepts: int, swaps: int, seed: int) -> list[Item]:
    """A stream of Zhai et al.'s Table II, whose p is `concepts` and whose q is `swaps`."""
    chance = random.Random(seed)
    rows = []
    for group in _TABLE_II_GROUPS:
        rows += [item for item in news if item["label"] == group][:_ROWS_PER_GROUP]
    chance.shuffle(rows)

    liked, stream = set(chance.sample(_TABLE_II_GROUPS, 3)), []
    for index, item in enumerate(rows):
        if index and index % (len(rows) // concepts) == 0:
            others = sorted(set(_TABLE_II_GROUPS) - liked)
            liked ^= {*chance.sample(sorted(liked), swaps), *chance.sample(others, swaps)}
        stream.append(item | {"label": 1 if item["label"] in liked else -1})
    return stream
