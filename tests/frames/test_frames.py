from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from driftline import Client
from tests.support.replies import assert_raises
from tests.support.wire import Recorder

ORDERS = {
    "order": [1, None, 3],
    "amount": [9.5, float("nan"), None],
    "price": [Decimal("1.25"), None, Decimal("2.50")],
    "new": [True, None, False],
    "country": ["nl", None, "fr"],
    "paid": [datetime(2026, 3, 6, 14, 5), None, datetime(2026, 3, 7)],
    "due": [date(2026, 4, 1), None, date(2026, 4, 2)],
    "took": [timedelta(minutes=1), None, timedelta(0)],
    "tags": [["gift"], None, []],
    "note": ["Leave it at the door", None, "Ring twice or call me"],
    "fraud": [1, 0, None],
}
NAMES = {"labels": "fraud", "ids": "order", "text": "note"}
FIRST = {
    **{"amount": 9.5, "price": 1.25, "new": True, "country": "nl", "paid": "2026-03-06T14:05:00"},
    **{"due": "2026-04-01", "took": 60, "tags": ["gift"]},
}
LIBRARIES = {
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow": lambda columns: pl.DataFrame(columns).to_pandas(use_pyarrow_extension_array=True),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
}


@pytest.fixture
def client(sqlite_server):
    with Client(sqlite_server.url) as client:
        yield client


@pytest.fixture
def wire():
    with Recorder() as recorder:
        yield recorder


@pytest.fixture(params=LIBRARIES)
def frame_of(request):
    return LIBRARIES[request.param]


def features_sent(wire):
    return [item["features"] for item in wire.sent["items"]]


def test_values_and_gaps_are_sent_as_they_are(wire, frame_of):
    wire.feedback_batch("m", frame_of(ORDERS), **NAMES)
    first, second = wire.sent["items"]
    assert first == {"features": FIRST, "text": "Leave it at the door", "label": 1, "id": 1}
    assert type(first["label"]) is type(first["id"]) is int
    assert (second["features"], second["text"], second["label"]) == (dict.fromkeys(FIRST), "", 0)


@pytest.mark.parametrize("text", [["note"], ["note", "country"]])
def test_a_frame_teaches_what_a_replay_of_its_file_does(
    client, sqlite_server, name, tmp_path, text
):
    file, direct = tmp_path / "orders.csv", f"{name}.direct"
    file.write_text(
        "order,amount,new,country,paid,note,fraud\n"
        "1,9.5,true,nl,2026-03-06T14:05:00,Leave it at the door,1\n"
        "2,,,,,,0\n"
        "3,4,false,fr,2026-03-07T09:00:00,Ring twice or call me,\n"
        "4,7,false,fr,2026-03-08T09:00:00,Ring the bell and wait,0\n"
    )
    for model in (name, direct):
        client.create_model(model, {"classes": [0, 1]})
    client.feedback_batch(direct, pd.read_csv(file, parse_dates=["paid"]), **NAMES | {"text": text})
    flags = ["--label=fraud", "--id=order", *(f"--text={column}" for column in text)]
    where = [f"--model={name}", f"--url={sqlite_server.url}"]
    environment = {"XDG_STATE_HOME": str(tmp_path)}
    CliRunner(env=environment).invoke(
        cli, ["replay", str(file), *flags, *where], catch_exceptions=False
    )

    def kept(model):
        return [
            (str(e["id"]), e["features"], e["text"], e["label"])
            for e in client.list_examples(model)
        ]

    assert len(kept(name)) == 3
    assert kept(name) == kept(direct)


def test_a_row_without_a_label_fails_in_its_place(client, name):
    client.create_model(name)
    frame = pd.DataFrame({"id": ["a", "b", "c"], "x": [1, 2, 3.0], "label": [1, None, 0]})
    batch = client.feedback_batch(name, frame)
    outcomes = [(result["id"], result["status"]) for result in batch["results"]]
    assert (outcomes, batch["failed"]) == (
        [("a", "learned"), ("b", "no_label"), ("c", "learned")],
        1,
    )
    frame.loc[2, "x"] = np.inf
    assert_raises("invalid_input", r"items\[2\].*'x' is inf", client.feedback_batch, name, frame)


def test_a_frame_of_ids_and_labels_answers_predictions(client, name):
    client.create_model(name)
    client.predict_batch(name, pl.DataFrame({"id": [1], "x": [2]}))
    batch = client.feedback_batch(name, pl.DataFrame({"id": [1, 2], "label": [1, 1]}))
    assert [result["status"] for result in batch["results"]] == ["learned", "unknown_id"]


@pytest.mark.parametrize("empty", [pd.DataFrame(), pl.DataFrame(ORDERS).head(0).lazy()])
def test_an_empty_frame_is_an_empty_batch(client, name, empty):
    client.create_model(name)
    for send in (client.feedback_batch, client.predict_batch):
        assert send(name, empty, **NAMES) == {"results": [], "failed": 0}


def test_predictions_leave_out_the_label_and_the_id(wire, frame_of):
    frame = frame_of(ORDERS)
    wire.predict_batch("m", frame, **NAMES)
    assert wire.sent["items"][0] == {"features": FIRST, "text": ORDERS["note"][0], "id": 1}

    wire.feedback_batch("m", frame, **NAMES)
    for names in ({}, {"labels": "misspelt"}):
        wire.predict_batch("m", frame, remember=False, **names)
        assert wire.sent["items"][0] == {"features": FIRST, "text": ORDERS["note"][0]}


def test_a_deleted_models_columns_are_forgotten(wire):
    frame = pd.DataFrame({"x": [1], "y": [0]})
    wire.feedback_batch("m", frame, labels="y")
    wire.delete_model("m")
    wire.predict_batch("m", frame)
    assert features_sent(wire) == [{"x": 1, "y": 0}]


def test_customary_names_need_no_keywords(wire):
    frame = pd.DataFrame({"ID": [7], "Text": ["Hi"], "class": ["first"], "Label": ["spam"]})
    item = {"features": {"class": "first"}, "text": "Hi", "id": 7}
    wire.predict_batch("m", frame)
    assert wire.sent["items"] == [item]
    wire.feedback_batch("m", frame)
    assert wire.sent["items"] == [item | {"label": "spam"}]


def test_a_column_that_may_be_the_label_is_not_guessed_at(wire):
    frame = pd.DataFrame({"class": ["first"], "age": [30]})
    assert_raises("invalid_input", "'class' may be the label", wire.predict_batch, "m", frame)
    wire.predict_batch("m", frame, labels="survived")
    assert features_sent(wire) == [{"class": "first", "age": 30}]


@pytest.mark.parametrize("library", [pd, pl])
def test_a_series_takes_its_column_out_of_the_features(wire, library):
    frame = library.DataFrame({"key": [5, 6], "x": [1, 2], "y": [0, 1]})
    for labels in (frame["y"], frame[["y"]], frame["y"] == 1):
        wire.feedback_batch("m", frame, labels=labels, ids=frame["key"])
        assert wire.sent["items"][1] == {"features": {"x": 2}, "label": 1, "id": 6}


def test_several_texts_go_by_name_and_categories_as_strings(wire):
    frame = pd.DataFrame({"subject": ["Hi", None], "body": [404, None]})
    frame["zip"] = pd.Categorical([1012.0, None])
    frame["age"] = pd.cut([5, 50], [0, 18, 99])
    frame["answer"] = pd.Categorical(["I do not agree at all"] * 2)
    wire.predict_batch("m", frame, text=["body", "subject"])
    first, second = wire.sent["items"]
    assert first["features"] == {"zip": "1012", "age": "(0, 18]", "answer": "I do not agree at all"}
    assert list(first["text"].items()) == [("subject", "Hi"), ("body", "404")]
    assert (second["features"]["zip"], second["text"]) == (None, {"subject": None, "body": None})


def test_names_that_are_not_strings_become_strings(wire):
    wire.feedback_batch("m", pd.DataFrame([[1, 5, 6]]), labels=0)
    assert features_sent(wire) == [{"1": 5, "2": 6}]
    wire.feedback_batch("m", pd.DataFrame({("y", ""): [1], ("x", "max"): [2]}), labels="y")
    assert features_sent(wire) == [{"x.max": 2}]


def test_records_and_rows_of_a_frame_are_features(wire):
    for frame in (pd.DataFrame(ORDERS), pd.DataFrame(ORDERS).convert_dtypes()):
        frame = frame[list(FIRST)]
        wire.predict_batch("m", [{"features": row} for row in frame.to_dict("records")])
        assert features_sent(wire)[:2] == [FIRST, dict.fromkeys(FIRST)]
        wire.predict("m", features=frame.iloc[0])
        assert wire.sent["features"] == FIRST


TABLE = pd.DataFrame({"x": range(20), "y": [0, 1] * 10})


@pytest.mark.parametrize(
    ("frame", "names", "message"),
    [
        (TABLE, {}, "Give labels= one of 'x', 'y'"),
        (TABLE, {"labels": "z"}, "no column 'z'. There are 'x', 'y'"),
        (TABLE, {"labels": "y", "ids": "y"}, "only one of"),
        (TABLE, {"labels": [1]}, "20 rows, and 1 labels"),
        (TABLE, {"labels": TABLE.y.to_numpy()}, "'y' holds the labels"),
        (TABLE, {"labels": TABLE.x > 9}, "'x' differs from the column of that name"),
        (TABLE, {"labels": TABLE.y[::-1]}, "index in another order"),
        (TABLE, {"labels": "y", "text": TABLE.x}, "a column's name"),
        (TABLE[["x", "x", "y"]], {"labels": "y"}, "two columns named 'x'"),
        (TABLE.assign(id=2.0**60), {"labels": "y"}, "lost its last digits"),
        (TABLE.assign(photo=b"x"), {"labels": "y"}, "'photo' cannot be used: a bytes"),
        (TABLE.assign(note="It never came here"), {"labels": "y"}, r"give text=\['note'\]"),
        (TABLE.to_numpy(), {"labels": "y"}, "Only a data frame"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(wire, frame, names, message):
    assert_raises("invalid_input", message, wire.feedback_batch, "m", frame, **names)
    assert not wire.bodies
