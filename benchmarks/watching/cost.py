"""What watching adds to a worker's CPU time for predictions, as a ratio within one run.

The routes' own functions are called on a SQLite file, from a body's bytes to a reply's. Rounds with
and without watching take turns, and each ends with a flush. HTTP is left out, which would only add
the same time to both.
"""

import asyncio
import tempfile
import time
from contextlib import aclosing, nullcontext
from itertools import cycle, islice
from statistics import median
from typing import Any, NamedTuple
from unittest.mock import patch

import msgspec

from app.api import learning_routes as routes
from app.garbage_collection import collect_seldom
from app.schemas.decoding import decode
from app.schemas.instances import FeedbackBatchRequest, PredictBatchRequest, PredictRequest
from app.schemas.spec import Spec
from app.service import maintenance, models
from app.store import open_store
from app.worker.precompiling import precompile
from app.worker.watcher import Watcher
from app.worker.worker import Worker
from benchmarks.compare import streams

DATA_SETS = ("adult", "sms_spam", "enron1")
LABELS, ROUNDS = 2000, 9


class Load(NamedTuple):
    """One second's worth."""

    requests: int
    items: int  # in each
    remember: bool


LOADS = (Load(100, 1, True), Load(1000, 1, False), Load(1, 500, True), Load(30, 500, False))


def report() -> None:
    collect_seldom()
    precompile()
    print("| Data | Between two flushes | Remembered | µs a prediction | Ratio with watching |")
    print("|---|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(_report(f"sqlite:///{folder}/store.db"))


async def _report(url: str) -> None:
    async with aclosing(open_store(url)) as store:
        worker = Worker(store)
        for name in DATA_SETS:
            stream = streams.load(name, "plain").shuffled()
            await _teach(worker, name, stream)
            for load in LOADS:
                bodies = _bodies(name, stream.instances[LABELS:], load)
                pairs = [
                    [await _round(worker, bodies, load, is_watched=own) for own in (False, True)]
                    for _ in range(ROUNDS)
                ]
                each = 1e6 * median(plain for plain, _ in pairs) / (load.requests * load.items)
                ratio = median(watched / plain for plain, watched in pairs)
                sent = f"{load.requests:,} × {load.items} | {'yes' if load.remember else 'no'}"
                print(f"| {name} | {sent} | {each:.0f} | {ratio:.3f} |", flush=True)


async def _teach(worker: Worker, name: str, stream: streams.Stream) -> None:
    spec = {"classes": [0, 1]}
    await models.create(worker, name, Spec.model_validate(spec), spec)
    pairs = zip(stream.instances, stream.labels[:LABELS].tolist(), strict=False)
    body = msgspec.json.encode({"model": name, "items": [x | {"label": y} for x, y in pairs]})
    await routes.feedback_batch(worker, decode(FeedbackBatchRequest, body), len(body))
    await maintenance.flush_all(worker, closing=True)


def _bodies(name: str, instances: list[dict[str, Any]], load: Load) -> list[bytes]:
    coming, common = cycle(instances), {"model": name, "remember": load.remember}
    return [
        msgspec.json.encode(common | ({"items": items} if load.items > 1 else items[0]))
        for _ in range(load.requests)
        for items in [list(islice(coming, load.items))]
    ]


async def _round(worker: Worker, bodies: list[bytes], load: Load, *, is_watched: bool) -> float:
    with nullcontext() if is_watched else patch.object(Watcher, "note", lambda *_: None):
        started = time.process_time()
        for body in bodies:
            if load.items > 1:
                answer = routes.predict_batch(worker, decode(PredictBatchRequest, body), len(body))
            else:
                answer = routes.predict(worker, decode(PredictRequest, body), len(body))
            msgspec.json.encode(await answer)
        for cached in worker.cache.values():
            cached.watcher.hurry()  # so that no round leaves work to the next
        await maintenance.flush_all(worker)
        return time.process_time() - started
