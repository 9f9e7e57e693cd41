import email
from base64 import b64decode
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from email.message import EmailMessage

import numpy as np
import pytest

from tests.support.replies import assert_raises
from tests.support.wire import Recorder

RAW = "Subject: Hi\n\nCafé\n"


@pytest.fixture
def wire():
    with Recorder() as recorder:
        yield recorder


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (float("nan"), None),
        (np.float32("nan"), None),
        (np.array([1, np.nan]), [1, None]),
        (np.longdouble(0.5), 0.5),
        (Decimal("1.25"), 1.25),
        (Decimal("NaN"), None),
        (Decimal(2**60 + 1), 2**60 + 1),
        (date(2026, 3, 6), "2026-03-06"),
        (time(14, 5), "14:05:00"),
        (datetime(2026, 3, 6, 14, 5, tzinfo=UTC), "2026-03-06T14:05:00+00:00"),
        (np.datetime64("2026-03-06T14:05", "ns"), "2026-03-06T14:05:00"),
        (np.datetime64("NaT", "ns"), None),
        (timedelta(minutes=1.5), 90),
        (np.timedelta64(10**9, "ns"), 1),
    ],
    ids=repr,
)
def test_a_tables_values_are_sent_as_json(wire, value, sent):
    wire.predict("m", features={"a": value, "b": {"c": value}})
    assert wire.sent["features"] == {"a": sent, "b": {"c": sent}}


def test_gaps_in_a_matrix_a_text_and_an_id_are_accepted(client, name):
    client.create_model(name)
    learned = client.feedback_batch(
        name, np.array([[np.nan], [1]]), labels=[0, 1], ids=[7.0, np.nan]
    )
    assert [result["id"] for result in learned["results"]] == [7, None]
    assert client.feedback(name, text=np.nan, label=1)["status"] == "learned"


def test_a_row_that_is_no_item_is_told_where_its_columns_go(client, name):
    client.create_model(name)
    rows = [{"amount": np.nan, "label": 1}]
    assert_raises("invalid_input", "amount.* under 'features'", client.feedback_batch, name, rows)


def test_a_mail_is_sent_as_a_string_or_in_base64(wire):
    wire.predict("m", mail=RAW, features={"a": 1})
    assert (wire.sent["mail"], wire.sent["features"]) == (RAW, {"a": 1})

    built = EmailMessage()
    built.set_content("Café")
    latin = RAW.encode("latin-1")
    mails = [latin, email.message_from_bytes(latin), email.message_from_string(RAW), built]
    for send in (wire.predict_batch, wire.feedback_batch):
        send("m", [{"mail": mail} for mail in mails])
        sent = [b64decode(item["mail"]["base64"]) for item in wire.sent["items"]]
        assert sent == [latin, latin, RAW.encode(), built.as_bytes()]


def test_a_label_with_a_mail_gets_an_id_for_its_retries(wire):
    assert wire.feedback("m", mail=RAW, label=1)["id"] is None
    assert wire.sent["id"]


def test_no_mail_is_no_field(wire):
    wire.predict("m", text="Hi")
    wire.feedback("m", text="Hi", label=1)
    wire.predict_batch("m", [{"text": "Hi", "mail": None}])
    assert [b"mail" in body for body in wire.bodies] == [False] * 3


def test_a_bad_mail_stops_the_batch(wire):
    assert_raises("invalid_input", "not both", wire.predict, "m", mail=RAW, text="Hi")
    items = [{"mail": RAW}, {"mail": 7}]
    assert_raises("invalid_input", "'mail' is a str, bytes", wire.predict_batch, "m", items)
    assert not wire.bodies


def test_half_an_emoji_is_sent_escaped(wire):
    wire.predict("m", features={"a": "\ud83d"}, text="\ud83d")
    wire.predict_batch("m", [{"mail": "\ud83d"}])
    assert [body.count(rb'"\ud83d"') for body in wire.bodies] == [2, 1]
