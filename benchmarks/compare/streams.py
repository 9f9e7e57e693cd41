"""The streams of the comparison, as users would send them, and the ways of making them harder."""

import csv
import gzip
import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.io import arff
from sklearn.datasets import load_svmlight_file

from benchmarks import data
from benchmarks.data import TABLE_II, Examples
from learners.kernels.arrays import Integers

Condition = Literal["plain", "delayed", "flipped", "gradual", "thinned"]

FILES = {
    "spam_corpus": "streams/spam_corpus.svm.gz",
    "elist": "streams/elist.svm.gz",
    "usenet1": "streams/usenet1.svm.gz",
    "enron1": "streams/enron1.jsonl.gz",
    "enron2": "streams/enron2.jsonl.gz",
    "sms_spam": "streams/sms_spam.jsonl.gz",
    "elec2": "streams/elec2.csv.gz",
    "url_mini": "streams/url_mini.svm.gz",
    "criteo_tiny": "streams/criteo_tiny.csv.gz",
}
NEWSGROUPS = "20ng"  # as raw text, with all its classes
PAYMENTS = "handbook"  # its four raw columns
TABLES = {
    **{
        name: f"tables/{name}.csv.gz"
        for name in (
            "adult",
            "churn",
            "flights",
            "mammography",
            "phoneme",
            "page_blocks",
            "pendigits",
        )
    },
    "spambase": "tables/spambase.sorted.arff.gz",
}
SHORT_TEXTS = {
    name: f"short_text/{name}.jsonl.gz" for name in ("banking77.5000", "emotion", "sentiment")
}
OTHER_FILES = {
    NEWSGROUPS: "paper/20ng.jsonl.gz",
    PAYMENTS: "fraud/handbook.csv.gz",
    **TABLES,
    **SHORT_TEXTS,
    "banking77.train": "short_text/banking77.train.csv.gz",
    "banking77.test": "short_text/banking77.test.csv.gz",
}
NAMES = (*TABLE_II, *FILES)
TEXTS = (*TABLE_II, "spam_corpus", "elist", "usenet1", "enron1", "enron2", "sms_spam")
SHORT = ("elist", "usenet1", "url_mini", "criteo_tiny")  # thinning would leave under 20 positives
WITHOUT_DRIFT = ("zeroDt", "enron1", "enron2", "sms_spam", "url_mini", "criteo_tiny", NEWSGROUPS)
USED_IN_DESIGN = ("spam_corpus", "elist", "enron1", "elec2", "criteo_tiny")

DELAY = 100
FLIPPED_SHARE = 0.1
TRANSITION_ROWS = 1000
RARE_SHARE = 0.01


class Stream(NamedTuple):
    """Classes are numbered from 0. Of two, 1 is the positive one."""

    instances: list[dict[str, Any]]
    truth: Integers  # what answers are scored against
    labels: Integers  # what is taught
    is_table: bool = False
    delay: int = 0  # rows that are predicted between a row and its label

    @property
    def classes(self) -> int:
        return max(int(self.truth.max()) + 1, 2)

    def at(self, rows: Integers) -> "Stream":
        instances = [self.instances[row] for row in rows]
        return self._replace(instances=instances, truth=self.truth[rows], labels=self.labels[rows])

    def shuffled(self) -> "Stream":
        return self.at(np.random.default_rng(0).permutation(len(self.truth)))


def present(names: Iterable[str], folder: Path) -> list[str]:
    return [name for name in names if _file_of(name, folder).exists()]


def load(name: str, condition: Condition, folder: Path = data.FOLDER) -> Stream:
    seed = NAMES.index(name) if name in NAMES else 0
    chance = np.random.default_rng(seed)
    if name in TABLE_II:
        transition = TRANSITION_ROWS if condition == "gradual" else 0
        stream = of_matrix(data.drifting_news(name, seed, folder, transition=transition))
    elif name == PAYMENTS:
        stream = _of_payments(_file_of(name, folder))
    else:
        stream = _of_file(_file_of(name, folder))
    if name in (NEWSGROUPS, "spambase"):  # which are sorted by class
        stream = stream.shuffled()

    rows = len(stream.truth)
    match condition:
        case "delayed":
            return stream._replace(delay=DELAY)
        case "flipped":
            return stream._replace(labels=stream.truth ^ (chance.random(rows) < FLIPPED_SHARE))
        case "thinned":
            (negatives,), (positives,) = np.nonzero(stream.truth == 0), np.nonzero(stream.truth)
            kept = round(len(negatives) * RARE_SHARE / (1 - RARE_SHARE))
            return stream.at(np.union1d(negatives, chance.choice(positives, kept, replace=False)))
        case _:
            return stream


def of_matrix(examples: Examples) -> Stream:
    instances = [{"features": item["features"]} for item in examples.items()]
    return _of(instances, examples.ys)


def of_rows(rows: list[dict[str, Any]], labels: Any) -> Stream:
    return _of([{"features": row} for row in rows], labels)._replace(is_table=True)


def _file_of(name: str, folder: Path) -> Path:
    if name in TABLE_II:
        return data.paper_file("20ng", folder)
    return folder / (FILES | OTHER_FILES)[name]


def _of(instances: list[dict[str, Any]], labels: Any) -> Stream:
    numbered = np.unique(labels, return_inverse=True)[1]
    return Stream(instances, numbered, numbered)


def _of_file(path: Path) -> Stream:
    match path.suffixes[-2]:
        case ".svm":
            return of_matrix(Examples(*load_svmlight_file(str(path), zero_based=True)))
        case ".jsonl":
            return _of_texts(path)
        case ".arff":
            return _of_arff(path)
        case _ if path.parent.name == "short_text":
            return _of_categorised_texts(path)
        case _:
            return _of_table(path)


def _of_texts(path: Path) -> Stream:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return _of([{"text": row["text"]} for row in rows], [row["label"] for row in rows])


def _of_categorised_texts(path: Path) -> Stream:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return _of([{"text": row["text"]} for row in rows], [row["category"] for row in rows])


def _of_arff(path: Path) -> Stream:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        records, header = arff.loadarff(file)
    rows = [dict(zip(header.names(), record, strict=True)) for record in records.tolist()]
    return of_rows(rows, [row.pop("class") for row in rows])


def _of_table(path: Path) -> Stream:
    def parsed(column: str, cell: str) -> str | float | None:
        if not column.startswith("C"):  # Criteo's categories, of which some look like numbers
            with suppress(ValueError):
                return float(cell)
        return cell or None

    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [{key: parsed(key, cell) for key, cell in r.items()} for r in csv.DictReader(file)]
    return of_rows(rows, [row.pop("label") for row in rows])


def _of_payments(path: Path) -> Stream:
    def raw(row: dict[str, str]) -> dict[str, Any]:
        time = datetime.fromisoformat(f"{row['time']}Z").timestamp()
        places = {"card": row["card"], "terminal": row["terminal"]}
        return {"features": {"time": time, "amount": float(row["amount"]), **places}}

    with gzip.open(path, "rt", encoding="utf-8") as file:
        instances, labels = zip(*((raw(r), r["label"]) for r in csv.DictReader(file)), strict=True)
    return _of(list(instances), labels)._replace(is_table=True)
