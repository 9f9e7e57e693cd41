import gzip
import json
import tempfile
from pathlib import Path

from app.store.protocol import FORMAT
from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client
from tests.support.streams import labelled_items
from tests.system.stored import MODELS, observe


def fill(server, client):
    """Two snapshots of each model, the later during a drift warning, and then a log."""
    stream = labelled_items(900, flip_every=200, vocabulary=12)
    items = (item | {"label": "spam" if item["label"] > 0 else "ham"} for item in stream)
    for model, spec in MODELS.items():
        client.create_model(model, spec)
    for state in ("drift", "warning"):
        for item in items:
            client.feedback("gd_lc", **item)
            if client.feedback("salc", **item)["drift_state"] == state:
                break
        server.stop()
        server.start()
    for model in MODELS:
        client.update_model(model, {"window": 50})
        client.predict(model, id="waiting", text="Größe 特価")
        client.predict(model, id="labelled", text="cheap")
        client.feedback(model, id="labelled", label="spam")
    server.kill()


def main():
    samples = Path(__file__).with_name(f"format-{FORMAT}")
    samples.mkdir()
    with tempfile.TemporaryDirectory() as name, RedisServer(Path(name), ()) as redis:
        folder = Path(name)
        for store in ("sqlite:///driftline.db", redis.url):
            with DriftlineServer(folder, store=store) as server, Client(server.url) as client:
                fill(server, client)
        redis.client().save()
        for file in ("driftline.db", "driftline.db-wal", "dump.rdb"):
            (samples / f"{file}.gz").write_bytes(gzip.compress((folder / file).read_bytes()))
        with DriftlineServer(folder) as server, Client(server.url) as client:
            expected = {model: observe(client, model) for model in MODELS}
    (samples / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


main()
