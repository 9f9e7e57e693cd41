"""Memory, the time to start, and how both grow."""

import itertools
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np

from benchmarks.processes import DriftlineServer, RedisServer
from benchmarks.speed.latency import fill
from benchmarks.speed.report import table
from driftline import Client

WEIGHTS = 1_000_000


class Answering(DriftlineServer):
    """It is ready when it has predicted. Its kernels are its own, so at first it has none."""

    def __init__(self, folder: Path, store: str) -> None:
        super().__init__(folder, store=store, models="models.json")
        self._environment["NUMBA_CACHE_DIR"] = str(folder / "kernels")
        self._http = httpx.Client(timeout=60)

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            body = {"model": "m", "features": {"known1": 1}}
            return self._http.post(f"{self.url}/predict", json=body).is_success
        return False

    def seconds_to_start(self) -> float:
        started = time.perf_counter()
        self.start()
        return time.perf_counter() - started


def measure(folder: Path) -> None:
    def starts(repeats: int) -> Iterator[tuple[float, int]]:
        for _ in range(repeats):
            yield server.seconds_to_start(), server.resident_bytes()
            server.stop()

    (folder / "models.json").write_text('{"m": {}}')
    with RedisServer(folder / "redis") as redis:
        server = Answering(folder, redis.url)
        ((first, _),) = starts(1)
        if "Compiling" not in server.log.read_text():
            raise RuntimeError("The first start did not say that it was compiling.")
        warm, idle = np.median(list(starts(5)), axis=0)
        with server, Client(server.url) as client:
            client.delete_model("m")
            fill(client, "m", WEIGHTS)
            grown = server.resident_bytes()
            server.stop()
        large, loaded = np.median(list(starts(5)), axis=0)
    table(
        ["Measure", "Value"],
        [
            [
                "From the first ever start to the first answer",
                f"{first:.1f} s",
            ],
            ["Later starts", f"{warm:.1f} s"],
            [f"With a stored model of {WEIGHTS:,} weights", f"{large:.1f} s"],
            ["An idle worker", f"{idle / 1e6:.0f} MB"],
            [
                "Its growth for each weight of that model, loaded",
                f"{(loaded - idle) / WEIGHTS:.0f} bytes",
            ],
            [
                "The same, just after learning and saving it",
                f"{(grown - idle) / WEIGHTS:.0f} bytes",
            ],
        ],
    )


def growth(folder: Path) -> None:
    """The default model, on rows from a fixed vocabulary of 50,000, in batches of 100."""

    def run(rows: int, features: int, models: int) -> tuple[float, float, float]:
        chance, own = random.Random(0), folder / f"{rows}-{features}-{models}"
        items = [
            {
                "features": dict.fromkeys(map(str, chance.sample(range(50_000), features)), 1),
                "label": chance.choice([-1, 1]),
            }
            for _ in range(2000)
        ]
        with (
            RedisServer(own) as redis,
            DriftlineServer(own, store=redis.url) as server,
            httpx.Client(base_url=server.url, timeout=60) as http,
        ):
            names = [http.put(f"/models/m{n}").json()["name"] for n in range(models)]
            bodies = [
                http.build_request(
                    "POST", "/feedback/batch", json={"model": name, "items": items[at : at + 100]}
                )
                for name in names
                for at in range(0, 2000, 100)
            ]
            idle, started = server.resident_bytes(), time.perf_counter()
            for request in itertools.islice(itertools.cycle(bodies), rows // 100):
                http.send(request).raise_for_status()
            seconds = time.perf_counter() - started
            stored = redis.client().info("memory")["used_memory"]
            return seconds, (server.resident_bytes() - idle) / 1e6, stored / 1e6

    cases = [(20_000, 90, 1), (200_000, 90, 1), (20_000, 900, 1), (20_000, 90, 10)]
    table(
        ["Rows", "Features a row", "Models", "Seconds", "Worker's growth, MB", "Redis, MB"],
        (
            [*(f"{n:,}" for n in case), *(f"{figure:.1f}" for figure in run(*case))]
            for case in cases
        ),
    )
