"""scikit-learn's naive Bayes, which learns each label when it comes."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from app.features.flattening import featurize
from benchmarks.compare.streams import Stream
from benchmarks.in_process import Instance
from learners.kernels.arrays import Floats, Integers

_MOST_DENSE_COLUMNS = 200


class NaiveBayes:
    """Gaussian on a narrow table, and otherwise multinomial. It is told the stream's columns."""

    def __init__(self, stream: Stream, class_weights: Any = None, **_: Any) -> None:
        self._columns = DictVectorizer().fit(map(_flattened, stream.instances))
        self._is_dense = stream.is_table and len(self._columns.vocabulary_) <= _MOST_DENSE_COLUMNS
        self._model = GaussianNB() if self._is_dense else MultinomialNB()
        self._class_weights = np.array([(class_weights or {}).get(key, 1.0) for key in "01"])
        self._has_learned = False

    def teach(self, instances: Sequence[Instance], labels: Integers, weight: float = 1) -> None:
        if len(instances):
            weights = weight * self._class_weights[labels]
            self._model.partial_fit(self._matrix(instances), labels, [0, 1], weights)
            self._has_learned = True

    def answers(self, instances: Sequence[Instance]) -> Integers:
        return self.predict(instances)[0]

    def predict(self, instances: Sequence[Instance]) -> tuple[Integers, Floats, list[Instance]]:
        chances = np.full(len(instances), 0.5)
        if self._has_learned:
            with np.errstate(all="ignore"):  # a class may have no label yet
                chances = np.nan_to_num(self._model.predict_proba(self._matrix(instances))[:, 1])
        return (chances > 0.5).astype(np.int64), chances, list(instances)

    def report(self, served: Sequence[Instance], labels: Integers) -> None:
        self.teach(served, labels)

    def expire(self, served: Sequence[Instance], held: Sequence[int | None]) -> None:
        clean = [x for x, label in zip(served, held, strict=True) if label is None]
        self.teach(clean, np.zeros(len(clean), np.int64))

    def twin(self) -> Self:
        twin = copy.copy(self)
        twin._model = copy.deepcopy(self._model)
        return twin

    def _matrix(self, instances: Sequence[Instance]) -> Any:
        matrix = self._columns.transform(map(_flattened, instances))
        return matrix.toarray() if self._is_dense else abs(matrix).log1p()


def _flattened(x: Instance) -> dict[str, float]:
    return featurize(x.get("features"), x.get("text")).to_dict()
