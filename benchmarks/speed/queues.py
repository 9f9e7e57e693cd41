"""`driftline consume` on a backlog, against wrk on the batch route with the same rows."""

import json
import secrets
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.processes import DRIFTLINE, Process, RedisServer, wait_until
from benchmarks.speed import rows
from benchmarks.speed.load import NEW_ID, Load, service
from benchmarks.speed.report import interleaved, ratio, rounded, table
from benchmarks.speed.throughput import BATCH, MODELS, REPEATS

MESSAGES = 50_000
ROUTES = {"labels": "feedback", "instances": "predict"}


class Consumer(Process):
    def is_ready(self) -> bool:
        return True


def consumed_a_second(
    folder: Path, url: str, model: str, kind: str, items: list[dict[str, Any]]
) -> float:
    """From the first read to the last acknowledgement, on a Redis that syncs every write."""
    folder /= secrets.token_hex(4)
    with RedisServer(folder) as queue, queue.client() as client:
        redis: Any = client
        with redis.pipeline(transaction=False) as writes:
            for item in islice(cycle(items), MESSAGES):
                writes.xadd("in", {"data": json.dumps(item, separators=(",", ":"))})
            last = writes.execute()[-1]
        redis.xgroup_create("in", "bench", id="0")

        def group() -> Any:
            return redis.xinfo_groups("in")[0]

        flags = ["--url", url, "--model", model, "--queue", queue.url, "--group", "bench"]
        flags += ["--from", "in", *(["--to", "out"] if kind == "instances" else [])]
        with Consumer(folder, [DRIFTLINE, "consume", kind, *flags], {}):
            wait_until(lambda: group()["consumers"])
            started = time.perf_counter()
            wait_until(lambda: (now := group())["last-delivered-id"] == last and not now["pending"])
            seconds = time.perf_counter() - started
        if redis.exists("in.dead"):
            raise RuntimeError(f"The server refused {redis.xlen('in.dead')} messages")
    return MESSAGES / seconds


def measure(folder: Path) -> None:
    found = []
    for model, labelled in {"salc": rows.counts(), "auto": rows.texts()}.items():
        instances = [{k: v for k, v in item.items() if k != "label"} for item in labelled]
        with service(folder / model, {model: MODELS[model]}) as (url, _):
            for kind, items in (("labels", labelled), ("instances", instances)):
                bodies = rows.in_batches(model, [item | NEW_ID for item in items], BATCH)
                load = Load(folder, f"{url}/{ROUTES[kind]}/batch", bodies, connections=4)
                runs: dict[str, Callable[[], object]] = {
                    "route": partial(load, 3),
                    "queue": partial(consumed_a_second, folder, url, model, kind, items),
                }
                figures = interleaved(runs, REPEATS)
                own, route = figures["queue"], BATCH * figures["route"][:, 0]
                found.append([f"`{model}`", kind, rounded(own), rounded(route), ratio(own, route)])
    table(["Learner", "Messages", "Messages/s", "The batch route's rows/s", "Ratio"], found)
