"""Real servers on loopback, each started here and ended by its process id."""

import os
import signal
import socket
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

Result = TypeVar("Result")

DRIFTLINE = str(Path(sys.executable).with_name("driftline"))

_START_SECONDS = 120  # enough to compile the kernels on a busy machine


def free_port() -> int:
    """It is left in TIME_WAIT: a server can take it, but for a minute nobody gets it by chance."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], Result], seconds: float = 60) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("The condition never held.")
        time.sleep(0.02)
    return result


def clean_environment() -> dict[str, str]:
    """Without the settings of whatever deployment this shell is pointed at."""
    return {name: value for name, value in os.environ.items() if not name.startswith("DRIFTLINE_")}


class Process(ABC):
    def __init__(
        self,
        folder: Path,
        command: list[str],
        environment: Mapping[str, str],
        user: int | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.log = folder / f"{Path(command[0]).name}.log"
        self._command = command
        self._user = user
        self._environment = clean_environment() | dict(environment)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()

    @abstractmethod
    def is_ready(self) -> bool: ...

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                env=self._environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
                user=self._user,
                group=self._user,
            )
        deadline = time.monotonic() + _START_SECONDS
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{self._command[0]} did not start:\n{self.log.read_text()}")
            time.sleep(0.05)

    def resident_bytes(self) -> int:
        """On Linux."""
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        """`kill -9`, of its workers too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class RedisServer(Process):
    DURABLE = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")

    def __init__(self, folder: Path, options: tuple[str, ...] = DURABLE, **access: Any) -> None:
        """`access` is what a client needs, such as `password`. With `ssl`, the port is for TLS."""
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._access = access
        ports = ["--port", "0", "--tls-port"] if access.get("ssl") else ["--port"]
        command = ["redis-server", *options, "--bind", "127.0.0.1", *ports, str(self.port)]
        super().__init__(folder, command, {})

    def client(self) -> redis.Redis:
        return redis.Redis("127.0.0.1", self.port, retry=Retry(NoBackoff(), 0), **self._access)

    def is_ready(self) -> bool:
        with suppress(redis.ConnectionError), self.client() as client:
            return bool(client.ping())
        return False


class DriftlineServer(Process):
    """`driftline serve`, with each keyword as a variable: `store=…` is DRIFTLINE_STORE."""

    def __init__(self, folder: Path, *flags: str, **settings: object) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._workers = int(str(settings.get("workers", 1)))
        self._started_before = 0
        variables = {f"DRIFTLINE_{name.upper()}": str(value) for name, value in settings.items()}
        super().__init__(folder, [DRIFTLINE, "serve", "--port", str(self.port), *flags], variables)

    def start(self) -> None:
        self._started_before = self._workers_started() if self.log.exists() else 0
        super().start()

    def is_ready(self) -> bool:
        if self._workers_started() - self._started_before >= self._workers:
            with suppress(httpx.TransportError):
                return httpx.get(f"{self.url}/health/ready").is_success
        return False

    def _workers_started(self) -> int:
        return self.log.read_text().count("Application startup complete")
