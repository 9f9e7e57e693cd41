"""`make soak`: memory and latency on a stream of ever-new words and ids, and with many models."""

import itertools
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client

BATCH, REPORTS = 100, 10
CLASSES = ["ham", "spam"]
BUDGET_MB = 256

_ids = itertools.count()


def mail(chance: random.Random) -> tuple[dict[str, Any], str]:
    """Ten words that tell the class, and five that never come again."""
    id, label = next(_ids), chance.choice(CLASSES)
    words = [f"{chance.choice([label, *CLASSES])}{chance.randrange(500)}" for _ in range(10)]
    return {"id": id, "text": " ".join([*words, *(f"new{id}x{n}" for n in range(5))])}, label


def timed_round(client: Client, chance: random.Random) -> float:
    """A batch, of which a tenth never gets its label. Then the seconds that one more mail takes."""
    *batch, (last, label) = [mail(chance) for _ in range(BATCH)]
    client.predict_batch("m", [item for item, _ in batch])
    client.feedback_batch("m", [{"id": item["id"], "label": y} for item, y in batch[BATCH // 10 :]])
    started = time.perf_counter()
    client.predict("m", **last)
    client.feedback("m", id=last["id"], label=label)
    return time.perf_counter() - started


def soak(server: DriftlineServer, client: Client, stored: Callable[[], int], rows: int) -> None:
    chance = random.Random(0)
    client.create_model("m", {"classes": CLASSES})
    print(
        "| Rows | Worker, MB | Store, MB | p50, ms | p99, ms | Accuracy |\n|--:" + "|--:" * 5 + "|"
    )
    for report in range(1, REPORTS + 1):
        rounds = [
            (1e3 * timed_round(client, chance), server.resident_bytes(), stored())
            for _ in range(max(rows // REPORTS // BATCH, 1))
        ]
        p50, p99 = np.percentile([milliseconds for milliseconds, _, _ in rounds], [50, 99])
        _, worker, store = np.max(rounds, axis=0) / 1e6
        figures = f"{worker:.0f} | {store:.0f} | {p50:.1f} | {p99:.1f}"
        accuracy = client.stats("m")["window"]["accuracy"]
        print(f"| {report * rows // REPORTS:,} | {figures} | {accuracy:.3f} |", flush=True)
    client.delete_model("m")


def mailboxes(server: DriftlineServer, client: Client, stored: Callable[[], int], n: int) -> None:
    def labelled(count: int) -> list[dict[str, Any]]:
        return [item | {"label": label} for item, label in (mail(chance) for _ in range(count))]

    def open_mailbox(name: str) -> int:
        client.create_model(name, {"copy_from": "template"})
        client.feedback_batch(name, labelled(5))
        return server.resident_bytes()

    chance, names = random.Random(0), [f"user{number}@example.org" for number in range(n)]
    client.create_model("template", {"classes": CLASSES, "max_weights": 200})
    client.feedback_batch("template", labelled(1000))
    started = time.perf_counter()
    with ThreadPoolExecutor(4) as clients:
        worker = max(clients.map(open_mailbox, names))
    rate = n / (time.perf_counter() - started)

    seconds = []
    for name in names[: n // 10 + 1]:  # long since dropped
        started = time.perf_counter()
        client.predict(name, **mail(chance)[0])
        seconds.append(time.perf_counter() - started)
    whole = sum(stats["labels"] == 5 for stats in client.list_stats())
    print(
        f"{n:,} copies made and taught, {rate:.0f} a second; {whole:,} have all their labels. "
        f"Worker at most {worker / 1e6:.0f} MB, store {stored() / 1e6:.0f} MB. "
        f"Median prediction by a dropped model: {1e3 * np.median(seconds):.1f} ms.",
        flush=True,
    )


def main(
    rows: Annotated[int, typer.Option(min=0)] = 2_000_000,
    models: Annotated[int, typer.Option(min=0)] = 10_000,
    sqlite: Annotated[bool, typer.Option(help="In place of Redis.")] = False,
) -> None:
    """0 rows or models leaves that part out."""
    with tempfile.TemporaryDirectory() as name, RedisServer(Path(name)) as redis:
        folder, raw = Path(name), redis.client()

        def stored() -> int:
            if sqlite:
                return sum(file.stat().st_size for file in folder.glob("soak.db*"))
            return int(raw.info("memory")["used_memory"])

        url = "sqlite:///soak.db" if sqlite else redis.url
        for measure, size in ((soak, rows), (mailboxes, models)):
            if size:
                server = DriftlineServer(folder, store=url, memory_mb=BUDGET_MB)
                with server, Client(server.url) as client:
                    measure(server, client, stored, size)


if __name__ == "__main__":
    typer.run(main)
