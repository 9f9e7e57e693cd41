"""Load from wrk on loopback, so that no Python client is what is measured."""

import json
import os
import secrets
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client

NEW_ID = {"id": "#ID#"}


class Figures(NamedTuple):
    requests_a_second: float
    p50: float  # milliseconds
    p99: float


class Load:
    def __init__(self, folder: Path, url: str, bodies: Iterable[Any], connections: int) -> None:
        if not shutil.which("wrk"):
            raise SystemExit("This part needs wrk. Install your system's package of that name.")
        file = folder / secrets.token_hex(4)
        file.write_text("\n".join(json.dumps(body, separators=(",", ":")) for body in bodies))
        script = Path(__file__).with_name("load.lua")
        self._options = [
            "-t1",
            f"-c{connections}",
            "--timeout=30s",
            f"-s{script}",
            url,
            "--",
            str(file),
        ]

    def start(self, seconds: int) -> subprocess.Popen[str]:
        command = ["wrk", f"-d{seconds}s", *self._options, secrets.token_hex(4)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def __call__(self, seconds: int = 2) -> Figures:
        return figures_of(self.start(seconds))


def figures_of(wrk: subprocess.Popen[str]) -> Figures:
    *figures, errors = json.loads(wrk.communicate()[0].splitlines()[-1])
    if errors:
        raise RuntimeError(f"{errors} requests failed")
    time.sleep(0.3)  # for the requests that were under way
    return Figures(*figures)


@contextmanager
def service(
    folder: Path, models: dict[str, Any], workers: int = 1, *, on_redis: bool = True
) -> Iterator[tuple[str, Client]]:
    """On a Redis that syncs every write, or on SQLite."""
    with ExitStack() as stack:
        store = "sqlite:///driftline.db"
        if on_redis:
            store = stack.enter_context(RedisServer(folder / "redis")).url
        server = stack.enter_context(DriftlineServer(folder, store=store, workers=workers))
        client = stack.enter_context(Client(server.url))
        for name, spec in models.items():
            client.create_model(name, spec)
        yield server.url, client


def sync_milliseconds(folder: Path) -> float:
    seconds = []
    with (folder / "sync").open("ab", buffering=0) as file:
        for _ in range(300):
            started = time.perf_counter()
            file.write(bytes(1000))
            os.fsync(file.fileno())
            seconds.append(time.perf_counter() - started)
    return 1e3 * statistics.median(seconds)
