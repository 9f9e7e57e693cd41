"""scikit-learn's interface to the default model."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from app.cli.sorted_labels import LabelBlocks
from app.errors import ServiceError, quoted
from app.estimator.inputs import Reader
from app.estimator.local_model import LocalModel
from app.features.flattening import Style, featurize
from app.json_parsing import without_half_characters
from app.schemas.base import validate
from app.schemas.spec import Spec
from driftline import DriftlineError
from driftline.values import plain
from learners.base import HEAVIEST_ROW, LIGHTEST_ROW
from learners.kernels.arrays import Floats, Integers
from learners.sparse.rows import PackedRow

# ruff: noqa: N803 (scikit-learn calls the data X)


class DriftlineClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Driftline's default model, which answers as a server does after the same rows.

    X is a pandas or Polars frame, an array, a sparse matrix, or a list of texts or of dicts. It
    needs no scaling, encoding or imputing.

    Parameters
    ----------
    text : str or list of str, default=None
        The columns that are split into words, beside one that is called "text".
    word_pairs, encoder, max_weights
        As in a model's spec.
    class_weight : dict or "balanced", default=None
        The spec's `class_weights`.
    shuffle : bool or "auto", default="auto"
        Whether `fit` shuffles the rows. "auto" does so only if they are sorted by class.
    random_state : int, RandomState or None, default=0
        The seed of that shuffle. Nothing else is random.
    """

    def __init__(
        self,
        *,
        text: str | int | list[str | int] | None = None,
        word_pairs: bool = False,
        encoder: str | None = None,
        max_weights: int | None = None,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        shuffle: bool | Literal["auto"] = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.text = text
        self.word_pairs = word_pairs
        self.encoder = encoder
        self.max_weights = max_weights
        self.class_weight = class_weight
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start a new model, and teach it each row once."""
        if self.shuffle not in ("auto", True, False):
            raise ValueError(f"shuffle is 'auto', True or False, not {self.shuffle!r}.")
        targets = _targets(y)
        with self._starting(np.unique(targets), targets):
            rows, labels, weights = self._examples(X, y, targets, sample_weight)
            if not rows:
                raise ValueError("Every sample_weight is zero, so there is nothing to learn.")
            order = np.arange(len(rows))
            if _is_sorted(labels) if self.shuffle == "auto" else self.shuffle:
                check_random_state(self.random_state).shuffle(order)
            self._model.learn([rows[n] for n in order], labels[order], weights[order])
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Teach the model more rows, in their order. The first call needs all the `classes`."""
        targets = _targets(y)
        if self.__sklearn_is_fitted__():
            if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
                raise ValueError(f"classes= differs from the model's, {_shown(self.classes_)}.")
            self._model.learn(*self._examples(X, y, targets, sample_weight))
            return self
        if classes is None:
            raise ValueError("The first call of partial_fit needs classes=, with every class.")
        if self.class_weight == "balanced":
            raise ValueError("class_weight='balanced' needs all the labels. Use fit, or a dict.")
        with self._starting(np.unique(classes), targets):
            self._model.learn(*self._examples(X, y, targets, sample_weight))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return self.classes_[self._model.answers(self._rows(X))]

    def predict_proba(self, X: Any) -> Floats:
        """By row and class, in the order of `classes_`."""
        check_is_fitted(self)
        return self._model.probabilities(self._rows(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        taken = tags.input_tags
        taken.allow_nan = taken.sparse = taken.string = taken.dict = True
        return tags

    @contextmanager
    def _starting(self, classes: NDArray[Any], targets: NDArray[Any]) -> Iterator[None]:
        """Start a model. If its first rows are refused, the estimator is left unfitted."""
        self._forget()
        self._model = LocalModel(self._spec(classes, targets))
        self._reader, self.classes_ = Reader(self.text), classes
        try:
            yield
        except BaseException:
            self._forget()
            raise

    def _forget(self) -> None:
        for name in ("_model", "_reader", "classes_", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)

    def _spec(self, classes: NDArray[Any], targets: NDArray[Any]) -> Spec:
        if len(classes) < 2:
            raise ValueError(f"A model needs two classes or more, and got {len(classes)} class.")
        spec: dict[str, Any] = {
            "classes": range(len(classes)),
            "word_pairs": self.word_pairs,
            "encoder": self.encoder,
        }
        if self.max_weights is not None:
            spec["max_weights"] = self.max_weights
        if self.class_weight is not None:
            weights = compute_class_weight(self.class_weight, classes=classes, y=targets)
            spec["class_weights"] = dict(enumerate(weights))
        with _as_value_error():
            return validate(Spec, plain(spec))

    def _examples(
        self, X: Any, y: Any, targets: NDArray[Any], sample_weight: Any
    ) -> tuple[list[PackedRow], Integers, Floats]:
        """All are checked before any is learned. A row whose weight is 0 is left out."""
        rows, weights = self._rows(X, y), _weights(sample_weight, len(targets))
        check_consistent_length(rows, targets, weights)
        numbers = {value: number for number, value in enumerate(self.classes_.tolist())}
        if unknown := [label for label in targets.tolist() if label not in numbers]:
            raise ValueError(
                f"The label {quoted(unknown[0])} is not one of the classes {_shown(self.classes_)}."
            )
        labels = np.array([numbers[label] for label in targets.tolist()])
        kept = np.flatnonzero(weights)
        return [rows[n] for n in kept], labels[kept], weights[kept]

    def _rows(self, X: Any, y: Any = None) -> list[PackedRow]:
        rows: list[PackedRow] = []
        style = self._model.spec.style
        with _as_value_error():
            for instance in self._reader.instances(self, X, y):
                try:
                    rows.append(_row_of(instance, style))
                except ServiceError as error:
                    raise error.at(f"Row {len(rows)} of X") from None
        if not rows:
            raise ValueError("X has no rows.")
        return rows


def _row_of(instance: Mapping[str, Any], style: Style) -> PackedRow:
    try:
        return featurize(instance.get("features"), instance.get("text"), style)
    except UnicodeEncodeError:  # half an emoji, which a server drops
        whole = json.loads(without_half_characters(json.dumps(instance).encode()))
        return featurize(whole.get("features"), whole.get("text"), style)


@contextmanager
def _as_value_error() -> Iterator[None]:
    """scikit-learn's callers expect bad input to raise `ValueError`."""
    try:
        yield
    except (ServiceError, DriftlineError) as error:
        raise ValueError(str(error)) from None


def _targets(y: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError("DriftlineClassifier requires y to be passed, but the target y is None.")
    targets: NDArray[Any] = column_or_1d(y, warn=True)
    if None in (labels := plain(targets)):
        raise ValueError(f"Row {labels.index(None)} of y is NaN or missing. Drop such rows.")
    check_array(targets, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(targets)
    return targets


def _weights(sample_weight: Any, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.ndim != 1:
        raise ValueError("sample_weight is one number for each row.")
    if len(bad := weights[(weights != 0) & ((weights < LIGHTEST_ROW) | (weights > HEAVIEST_ROW))]):
        raise ValueError(
            f"A sample_weight is 0, or from {LIGHTEST_ROW:g} to {HEAVIEST_ROW:g}, not {bad[0]:g}."
        )
    return weights


def _is_sorted(labels: Integers) -> bool:
    """As `driftline replay` judges a file, or in one run for each class, however short."""
    blocks = LabelBlocks()
    for label in labels.tolist():
        blocks.add(str(label))
    return blocks.is_sorted() or int(np.count_nonzero(np.diff(labels))) < len(np.unique(labels))


def _shown(classes: NDArray[Any]) -> str:
    return quoted(classes.tolist(), 200)
