"""Mistakes in the command. None of them shows a password."""

import pytest

from app.cli.output import CommandError
from driftline import DriftlineError


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--queue", "amqp://user:hunter2@127.0.0.1"], "--queue must be"),
        (["--queue", "kafka://user:hunter2@127.0.0.1"], "--kafka-config"),
        (["--queue", "redis://:hunter2/x@127.0.0.1"], "percent-encoded"),
        (["--queue", "redis://127.0.0.1:1?x@127.0.0.1"], "percent-encoded"),
        (["--queue", "redis://127.0.0.1:1?pass=hunter2"], "known options"),
        (["--from", "redis://:hunter2@127.0.0.1/in"], "only names"),
        (["--from", "x" * 300], "1 to 249"),
        (["--dead-letters", "in"], "must all differ"),
        (["--to", "out"], "`instances` only"),
    ],
)
def test_wrong_flags(streams, drain, flags, phrase):
    with pytest.raises(CommandError, match=phrase) as failure:
        drain(streams, "labels", *flags)
    assert "hunter2" not in str(failure.value)


def test_a_password_for_redis(streams, drain):
    streams.put("in", {"text": "a", "label": "ham"})
    streams.client.config_set("requirepass", "hunter/2")
    with pytest.raises(CommandError, match="refused the user or the password"):
        drain(streams, "labels", "--queue", streams.url.replace("//", "//:hunter3@"))

    printed = drain(streams, "labels", "--queue", streams.url.replace("//", "//:hunter%2F2@"))
    assert "learned=1" in printed
    assert "hunter" not in printed


@pytest.mark.parametrize("wrong", ["missing", "not a name"])
def test_a_wrong_model_is_refused_before_the_queue_is_touched(streams, drain, wrong):
    with pytest.raises(DriftlineError):
        drain(streams, "labels", "--model", wrong)
    assert streams.client.keys() == []


def test_a_key_that_is_no_stream(streams, drain):
    streams.client.set("out", "taken")
    with pytest.raises(CommandError, match="'out' holds a string"):
        drain(streams, "instances")


def test_kafka_without_its_extra(topics, drain, monkeypatch):
    monkeypatch.setattr("app.cli.consume.command.find_spec", lambda _: None)
    with pytest.raises(CommandError, match="the extra `kafka`"):
        drain(topics, "labels")


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("sasl.password hunter2==", "Line 2 of"),
        ("sasl.passwort=hunter2", "No such configuration property"),
        ("enable.auto.commit=true", "sets 'enable.auto.commit' itself"),
        ("security.protocol=ssl\nssl.ca.location=missing.pem", "ssl.ca.location"),
    ],
)
def test_wrong_settings_for_kafka(topics, drain, write, line, phrase):
    with pytest.raises(CommandError, match=phrase) as failure:
        drain(topics, "labels", "--kafka-config", write(f"# Ours\n{line}\n"))
    assert "hunter2" not in str(failure.value)
