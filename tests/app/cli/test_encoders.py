"""Encoders in `evaluate` and `replay`."""

import json

import pytest

from app.encoders import EncoderError
from driftline import DriftlineError
from tests.support.tickets import tickets

MINILM = '{"encoder": "minilm"}'


def test_evaluate_tries_an_encoder_that_is_at_hand(invoke, write, monkeypatch, encoder_folder):
    def tried(file, *flags):
        result = invoke("evaluate", file, "--json", *flags)
        data = json.loads(result.stdout)
        specs = [own["spec"] for own in data["results"] + data["alternatives"]]
        encoders = list(dict.fromkeys(spec["encoder"] for spec in specs))
        return encoders, "To try a pretrained encoder" in result.stderr

    texts = write(tickets(6), "texts")
    numbers = write([{"features": {"a": n}, "label": n % 2} for n in range(6)], "numbers")
    assert tried(texts) == ([None], True)
    assert tried(texts, "--spec", MINILM) == (["minilm"], False)
    monkeypatch.setattr("app.encoders.sources.is_downloaded", lambda _: True)
    monkeypatch.setenv("DRIFTLINE_ENCODERS", f"own={encoder_folder},broken={texts}")
    assert tried(texts) == ([None, "minilm", "own"], False)
    assert tried(texts, "--spec", "auto") == tried(numbers) == ([None], False)
    with pytest.raises(EncoderError, match="'broken' needs"):
        tried(texts, "--spec", '{"encoder": "broken"}')


def test_replay_creates_its_model_with_a_spec(on_model, client, name, write):
    file = write(tickets(6))
    for _ in range(2):
        on_model("replay", file, "--spec", MINILM)
    assert (client.get_model(name)["encoder"], client.stats(name)["labels"]) == ("minilm", 6)
    with pytest.raises(DriftlineError, match="another body"):
        on_model("replay", file, "--spec", "salc")
