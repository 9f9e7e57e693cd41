"""`make room`: what the default settings keep, on the Compose file's Redis and on SQLite."""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import apsw
import typer

from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client

PAYMENTS_A_DAY, DAYS = 10_000, 30
RESENT = 210_000

Item = dict[str, Any]


def batches(items: Iterable[Item], size: int = 5000) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def statuses(client: Client, model: str, labels: Iterable[Item]) -> Counter[str]:
    replies = (client.feedback_batch(model, batch) for batch in batches(labels))
    return Counter(result["status"] for reply in replies for result in reply["results"])


def payments(client: Client, stored: Callable[[], int], *, with_flood: bool) -> None:
    """A month of payments waits, beside another model's mails, and then each gets its label."""
    chance, ids = random.Random(0), [f"payment-{n:024}" for n in range(PAYMENTS_A_DAY * DAYS)]

    def payment(id: str) -> Item:
        numbers = {f"customer_average_{n}": chance.random() for n in range(15)}
        categories = {name: f"{chance.randrange(10**4)}" for name in ("card", "terminal", "shop")}
        return {"id": id, "features": numbers | categories}

    client.create_model("fraud")
    for batch in batches(map(payment, ids)):
        client.predict_batch("fraud", batch)
    print(f"{client.stats('fraud')['pending']:,} payments wait, in {stored() / 1e6:.0f} MB.")

    if with_flood:
        client.create_model("spam")
        mail, peak = {"text": " ".join(f"word{n}" for n in range(500))}, 0
        for _ in range(300):
            client.predict_batch("spam", [mail] * 500)
            peak = max(peak, stored())
        spam = client.stats("spam")
        print(
            f"Of 150,000 mails of 500 words, {spam['pending']:,} wait and {spam['evicted']:,} "
            f"were evicted. The store peaked at {peak / 1e6:.0f} MB."
        )
    labels = ({"id": id, "label": -1} for id in ids)
    print(f"The payments' labels, by id alone: {dict(statuses(client, 'fraud', labels))}.")
    for model in client.list_models():
        client.delete_model(model["name"])


def used_ids(client: Client, stored: Callable[[], int], count: int) -> None:
    def labels(start: int, stop: int) -> Iterator[Item]:
        for n in range(start, stop):
            yield {"id": f"<{n}@mail.example.org>", "features": {"a": 1}, "label": 1}

    client.create_model("ids", {"learner": {"kind": "salc"}, "max_examples": 0})
    for start, stop in ((0, count // 10), (count // 10, count)):
        statuses(client, "ids", labels(start, stop))
        started = time.perf_counter()
        export = client.export_model("ids")
        print(f"The export of {stop:,} used ids takes {time.perf_counter() - started:.1f} s.")
    client.create_checkpoint("ids", "to-trim-the-log")
    time.sleep(10)  # for the workers to trim it, too
    print(f"The store has {stored() / count:.1f} bytes for each.")

    client.delete_model("ids")
    started = time.perf_counter()
    client.import_model("ids", export)
    print(f"Their import takes {time.perf_counter() - started:.1f} s.")
    resent = statuses(client, "ids", labels(0, min(RESENT, count)))
    print(f"The oldest labels, sent again: {dict(resent)}.", flush=True)


def main(ids: Annotated[int, typer.Option(min=10)] = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with RedisServer(folder, (*RedisServer.DURABLE, "--maxmemory", "1gb")) as redis:
            raw = redis.client()
            measure(folder, redis.url, lambda: int(raw.info("memory")["used_memory"]), ids)
        measure(folder, "sqlite:///room.db", lambda: sqlite_bytes(folder / "room.db"), ids)


def measure(folder: Path, url: str, stored: Callable[[], int], ids: int) -> None:
    print(f"\n{url.partition(':')[0]}")
    server = DriftlineServer(folder, store=url, workers=2)
    with server, Client(server.url, timeout=600) as client:
        payments(client, stored, with_flood=url.startswith("redis"))
        used_ids(client, stored, ids)


def sqlite_bytes(path: Path) -> int:
    """Of the pages in use."""
    with closing(apsw.Connection(str(path))) as db:
        db.set_busy_timeout(5000)
        return int(db.pragma("page_size") * (db.pragma("page_count") - db.pragma("freelist_count")))


if __name__ == "__main__":
    typer.run(main)
