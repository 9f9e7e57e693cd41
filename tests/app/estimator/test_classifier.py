import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from driftline import Client
from driftline.sklearn import DriftlineClassifier
from tests.system.test_manual import blocks

TEXTS = ["cheap watches now", "the agenda is attached", "cheap pills", "minutes attached"] * 10
SPAM = ["spam", "ham"] * 20

_NOT_A_REPEAT = "A weight scales one step of online learning, which is not the same as two steps."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": _NOT_A_REPEAT,
    "check_sample_weight_equivalence_on_sparse_data": _NOT_A_REPEAT,
}


def orders(classes, rows=300):
    random = np.random.default_rng(0)
    kinds = random.integers(classes, size=rows)
    frame = pd.DataFrame({"id": range(rows), "amount": kinds + random.normal(size=rows)})
    frame.loc[::7, "amount"] = np.nan
    frame["zip"] = pd.Categorical(random.integers(5, size=rows))
    frame["paid"] = pd.date_range("2026-03-06", periods=rows, freq="37min")
    frame["note"] = [f"a note on w{kind + random.integers(2)}" for kind in kinds]
    return frame, pd.Series([f"c{kind:02}" for kind in kinds], name="kind")


def test_scikit_learns_checks():
    checks = estimator_checks_generator(DriftlineClassifier())
    names = set()
    for estimator, check in checks:
        names.add(name := check.func.__name__)
        # The second runs only if SciPy was imported under SCIPY_ARRAY_API.
        if name not in (*EXPECTED_FAILURES, "check_array_api_input"):
            check(estimator)
    assert names > EXPECTED_FAILURES.keys()


@pytest.mark.parametrize("classes", [2, 3, 25])
def test_it_answers_as_a_server_does(sqlite_server, name, classes):
    frame, kinds = orders(classes)
    model = DriftlineClassifier(text="note", class_weight={"c01": 2})
    model.fit(frame[:200], kinds[:200])
    model = pickle.loads(pickle.dumps(model)).partial_fit(frame[200:], kinds[200:])
    with Client(sqlite_server.url) as client:
        client.create_model(name, {"classes": model.classes_, "class_weights": {"c01": 2}})
        client.feedback_batch(name, frame, labels=kinds, text="note")
        served = client.predict_batch(name, frame, text="note", remember=False)["results"]

    assert model.predict(frame).tolist() == [reply["prediction"] for reply in served]
    chances = model.predict_proba(frame)
    assert chances.sum(axis=1) == pytest.approx(1)
    for own, reply in zip(chances, served, strict=True):
        likeliest = np.argsort(-own, kind="stable")[:19]
        assert [reply["probabilities"][c] for c in model.classes_[likeliest]] == [*own[likeliest]]
    # A server gives the classes after the twentieth equal shares.
    assert any(len(set(own)) == classes for own in chances)


def test_rows_sorted_by_class_are_learned_well_in_two_processes():
    x, y = load_iris(return_X_y=True)
    assert cross_val_score(DriftlineClassifier(), x, y, cv=3, n_jobs=2).mean() > 0.9


def test_it_is_searched_in_a_pipeline():
    pipeline = make_pipeline(CountVectorizer(), DriftlineClassifier())
    grid = {"driftlineclassifier__max_weights": np.array([100, 1000])}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise")
    assert search.fit(TEXTS, SPAM).best_score_ == 1


def test_the_manuals_examples():
    table, stream = blocks("docs/scikit-learn.md", "python")
    for example in (table, stream):
        exec(example, {})  # it makes its own assertions


def chances(x, y=SPAM, **parameters):
    return DriftlineClassifier(**parameters).fit(x, y).predict_proba(x).tolist()


def test_every_form_of_texts_gives_one_model():
    expected = chances(TEXTS)
    for x in (np.array(TEXTS), pd.Series(TEXTS), pl.Series(TEXTS), pl.LazyFrame({"text": TEXTS})):
        assert chances(x) == expected
    assert chances([{"body": text} for text in TEXTS], text="body") == expected
    assert chances([{"features": {}, "text": text} for text in TEXTS]) == expected
    assert chances([[text] for text in TEXTS], text=0) == expected


def test_every_form_of_a_table_gives_one_model():
    rows = [[n % 2 + n / 50 if n % 5 else None, "ab"[n % 3 == 0]] for n in range(40)]
    frame = pd.DataFrame(rows, columns=["0", "1"])
    expected = chances(rows)
    for x in (frame, frame.to_numpy(), frame.to_dict("records"), pl.from_pandas(frame)):
        assert chances(x) == expected
    with_label = frame.assign(id=range(40), spam=SPAM)
    assert chances(with_label, with_label["spam"]) == expected


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_zeros_are_read_as_they_were_in_fitting(kind):
    x = np.random.default_rng(0).integers(3, size=(40, 4))
    model = DriftlineClassifier().fit(kind(x), x[:, 0] > 0)
    assert model.predict_proba(x).tolist() == model.predict_proba(sparse.coo_array(x)).tolist()


def test_weights_count_and_a_weight_of_zero_leaves_its_row_out():
    y = np.random.default_rng(0).integers(2, size=400)

    def chance_of_one(weights, rows=400):
        model = DriftlineClassifier().fit(["hello"] * rows, y[:rows], sample_weight=weights)
        return model.predict_proba(["hello"])[0, 1]

    assert chance_of_one(1 + 2 * y) > chance_of_one(None) > chance_of_one(3 - 2 * y)
    assert chance_of_one([1] * 300 + [0] * 100) == chance_of_one(None, rows=300)


@pytest.mark.parametrize(
    ("x", "y", "weights", "message"),
    [
        (["a", "b"], ["spam", "eggs"], None, "'eggs' is not one of the classes"),
        (["a", "b"], ["spam", None], None, "Row 1 of y is NaN or missing"),
        (["a", "b"], SPAM[:2], [1, -1], "A sample_weight is 0, or from"),
        ([[1], [2]], SPAM[:2], None, "fitted on a list of texts, and X is an array"),
        ("ab", SPAM[:2], None, "Put it in a list"),
    ],
)
def test_refused_rows_change_nothing(x, y, weights, message):
    model = DriftlineClassifier().fit(TEXTS, SPAM)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(x, y, sample_weight=weights)
    assert model.predict_proba(TEXTS).tolist() == chances(TEXTS)


@pytest.mark.parametrize(
    ("x", "message"),
    [([[1], [np.inf]], "Row 1 of X: Feature '0' is inf"), ([{"a": TEXTS[1]}] * 2, "sentences")],
)
def test_a_refused_fit_leaves_no_model(x, message):
    model = DriftlineClassifier()
    with pytest.raises(ValueError, match=message):
        model.fit(x, SPAM[:2])
    with pytest.raises(NotFittedError):
        model.predict(x)


@pytest.mark.parametrize("missing", ["app", "sklearn"])
def test_a_missing_package_is_named(missing):
    script = f"import sys; sys.modules[{missing!r}] = None; import driftline.sklearn"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f"with the extra 'sklearn', and '{missing}" in run.stderr


def test_half_an_emoji_is_dropped_as_a_server_drops_it():
    def learned(half):
        rows = [{"city": f"Paris{half}", "text": f"gift{half}"}, {"city": "Rome", "text": "lunch"}]
        return DriftlineClassifier().fit(rows * 5, [0, 1] * 5).predict_proba(rows).tolist()

    assert learned("\ud83c") == learned("")


def test_an_instance_is_read_alike_whatever_fields_the_others_have():
    instances = [{"features": {"size": n % 3}, "text": text} for n, text in enumerate(TEXTS)]
    model = DriftlineClassifier().fit(instances, SPAM)
    asked = [{"text": "cheap rings"}, instances[1]]
    expected = model.predict_proba(asked).tolist()

    assert model.predict_proba(asked[:1]).tolist() == expected[:1]
    with_ids = [instance | {"id": n} for n, instance in enumerate(instances)]
    assert DriftlineClassifier().fit(with_ids, SPAM).predict_proba(asked).tolist() == expected


def test_the_index_that_pandas_saved_is_no_feature():
    frame = pd.DataFrame({"text": TEXTS})
    saved = pd.read_csv(io.StringIO(frame.to_csv()))
    expected = DriftlineClassifier().fit(frame, SPAM).predict_proba(frame).tolist()
    assert DriftlineClassifier().fit(saved, SPAM).predict_proba(saved).tolist() == expected
