"""What a released format stored opens whole, and learns on as it would have."""

import gzip
import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from app.store.protocol import FORMAT
from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client
from tests.support.programs import require
from tests.system.stored import SAMPLES, observe

STORED = Path(__file__).with_name("stored")
NEW_IN_FORMAT_3 = {
    "max_pending": None,
    "max_pending_bytes": None,
    "max_labelled_ids": 5_000_000,
    "max_examples": 0,
    "fold_categories": False,
}

# Where format 3 goes on differently: `auto` doubts a run of one class and gives short texts
# fragments, a label is held, and figures that one class cannot give are null.
GUARDED = """duplicate/drift_state more/drift_state prediction/score prediction/probabilities
    stats/drift stats/window/log_loss stats/contest/champion/window/log_loss weights
    duplicate/nonzero_weights late/nonzero_weights more/nonzero_weights stats/nonzero_weights
    stats/stored_features stats/contest/champion/nonzero_weights"""
HELD = """late/status late/nonzero_weights more/nonzero_weights prediction/score weights
    prediction/probabilities stats/accuracy stats/baselines stats/nonzero_weights
    stats/stored_features stats/window/log_loss"""
NULL = " ".join(
    f"stats/{window}/{figure}"
    for window in ("window", "contest/champion/window", "contest/challenger/window")
    for figure in ("precision", "f1", "classes")
)
CHANGED_IN_FORMAT_3 = {"auto": GUARDED, "three": GUARDED, "copy": GUARDED, "expiring": HELD}


def known_part(found, expected):
    """Without the fields that later releases have added."""
    if not isinstance(expected, dict):
        return found
    return {key: known_part(found[key], value) for key, value in expected.items()}


def expected_of(sample):
    """As recorded, but with today's defaults, and without what has changed on purpose."""
    expected = json.loads((sample / "expected.json").read_text())
    if sample.name.startswith(("format-1", "format-2")):
        for name, model in expected.items():
            model["spec"] |= NEW_IN_FORMAT_3
            if name in CHANGED_IN_FORMAT_3:
                for path in f"{CHANGED_IN_FORMAT_3[name]} {NULL}".split():
                    remove(model, *path.split("/"))
                kept = model.get("checkpoints", {})  # the slow weights have single precision
                kept |= {title: pytest.approx(weights, abs=1e-6) for title, weights in kept.items()}
    return expected


def remove(tree, key, *rest):
    if not rest:
        tree.pop(key, None)
    elif tree.get(key):
        remove(tree[key], *rest)


def test_every_format_has_a_sample():
    assert {f"format-{version}" for version in range(1, FORMAT + 1)} <= SAMPLES.keys()


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_a_sample_opens(tmp_path, kind, sample):
    samples = STORED / sample
    for file in samples.glob("*.gz"):
        (tmp_path / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    expected = expected_of(samples)

    with ExitStack() as stack:
        store = "sqlite:///driftline.db"
        if kind == "redis":
            require("redis-server")
            store = stack.enter_context(RedisServer(tmp_path, ())).url
        server = stack.enter_context(DriftlineServer(tmp_path, store=store))
        client = stack.enter_context(Client(server.url))
        found = {model: observe(client, model, spec) for model, spec in SAMPLES[sample].items()}
        assert known_part(found, expected) == expected
    assert "ERROR" not in server.log.read_text()  # as when a snapshot is passed over


@pytest.mark.parametrize(
    "file",
    sorted(STORED.glob("*/*.driftline.gz")),
    ids=lambda file: f"{file.parent.name}-{file.stem}",
)
def test_a_sample_export_is_imported(sqlite_server, name, file):
    model = file.name.partition(".")[0]
    expected = expected_of(file.parent)[model]
    del expected["checkpoints"]  # an export has none
    expected["stats"].pop("examples", None)  # nor those
    with Client(sqlite_server.url) as client:
        client.import_model(name, gzip.decompress(file.read_bytes()))
        found = observe(client, name, SAMPLES[file.parent.name][model])
    renamed = json.loads(json.dumps(found).replace(name, model))
    assert known_part(renamed, expected) == expected
