"""A deployment on each store, and the faults that can be done to it.

To add a fault, write a method that takes the traffic, and name it in `faults`. The traffic flows
while the method runs, so a fault never hopes to strike: it waits until it sees that it has.
"""

import os
import random
import resource
import shutil
import signal
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeAlias

from benchmarks.chaos.proxy import Proxy
from benchmarks.chaos.traffic import DEFAULT, LEDGER, Traffic
from benchmarks.processes import DriftlineServer, RedisServer, wait_until
from benchmarks.topologies import ask
from driftline import Client, DriftlineError

Fault: TypeAlias = Callable[[Traffic], None]

SERVERS = 2

# A label's event has the tag "label", in MessagePack.
_LABEL_OF_THE_LEDGER = rb"(?s)\{%b\}.*\xa5label" % LEDGER.encode()
_FIRST_OF_SEVERAL_CHUNKS = rb'\r\n\{"id":[^\r]*"chunks":(?!1,)[^\r]*\r\n\$1\r\n0\r\n'
_INSTALLING = rb"\r\nrebuilt\r\n"


class Site(ExitStack, ABC):
    def __init__(self, folder: Path, chance: random.Random) -> None:
        super().__init__()
        self.servers: list[DriftlineServer] = []
        self.rewinds: list[tuple[float, float]] = []  # the times that an older file took back
        self._folder = folder
        self._chance = chance

    @abstractmethod
    def start(self) -> None: ...

    def faults(self) -> list[Fault]:
        return [self.kill_a_server, self.pause_a_server]

    def faults_of_rebuilds(self) -> list[Fault]:
        """With those that strike only while models are being rebuilt."""
        return self.faults()

    def wait_until_well(self) -> None:
        for server in self.servers:
            wait_until(server.is_ready)

    def kill_a_server(self, traffic: Traffic) -> None:
        server = self._chance.choice(self.servers)
        with traffic.until_refused():
            server.kill()
        server.start()

    def pause_a_server(self, traffic: Traffic) -> None:
        group = self._chance.choice(self.servers).process.pid
        os.killpg(group, signal.SIGSTOP)
        time.sleep(self._chance.uniform(0.2, 1))
        os.killpg(group, signal.SIGCONT)

    def _start_servers(self, stores: list[str]) -> None:
        def start(index: int, store: str) -> DriftlineServer:
            return self.enter_context(
                DriftlineServer(self._folder / f"server-{index}", store=store)
            )

        with ThreadPoolExecutor() as starters:
            self.servers += starters.map(start, range(SERVERS), stores)


class RedisSite(Site):
    def start(self, options: tuple[str, ...] = RedisServer.DURABLE) -> None:
        self.redis = self.enter_context(RedisServer(self._folder / "redis", options))
        self._proxies = [self.enter_context(Proxy(self.redis.port)) for _ in range(SERVERS)]
        self._start_servers([proxy.url for proxy in self._proxies])

    def faults(self) -> list[Fault]:
        return [
            *super().faults(),
            self.kill_redis,
            self.bring_back_an_older_file,
            self.lose_replies,
            self.flush_the_scripts,
            self.interrupt_a_snapshot,
            self.fill_redis,
        ]

    def faults_of_rebuilds(self) -> list[Fault]:
        return [*self.faults(), self.lose_replies_to_rebuilds, self.interrupt_a_rebuild]

    def kill_redis(self, traffic: Traffic) -> None:
        with traffic.until_refused():
            self.redis.kill()
        self.redis.start()

    def bring_back_an_older_file(self, traffic: Traffic) -> None:
        redis, older, copied_at = self.redis, self._folder / "older", time.monotonic()
        redis.kill()
        shutil.copytree(redis.folder, older)
        redis.start()
        traffic.wait_for_a_label()
        redis.kill()
        self.rewinds.append((copied_at, time.monotonic()))
        shutil.rmtree(redis.folder)
        older.rename(redis.folder)
        redis.start()

    def lose_replies(self, traffic: Traffic) -> None:
        """To labels. The server makes up for one by itself, so there are several."""
        proxy = self._chance.choice(self._proxies)
        trap = proxy.cut_after(_LABEL_OF_THE_LEDGER, commands=5, reply=b"*")
        traffic.wait_until(lambda: not trap.left)

    def flush_the_scripts(self, traffic: Traffic) -> None:
        ask(self.redis, "SCRIPT FLUSH")
        traffic.wait_for_a_label()

    def interrupt_a_snapshot(self, traffic: Traffic) -> None:
        """A server writes one for a checkpoint, and is killed once Redis has its first chunk."""
        server, proxy = self._chance.choice(list(zip(self.servers, self._proxies, strict=True)))
        trap = proxy.cut_after(_FIRST_OF_SEVERAL_CHUNKS, reply=b":1", before_hanging_up=server.kill)

        def has_struck() -> bool:
            with suppress(DriftlineError), Client(server.url, retries=0) as client:
                client.create_checkpoint(DEFAULT, "chaos")
                client.delete_checkpoint(DEFAULT, "chaos")  # the other server had a snapshot
            return not trap.left

        traffic.wait_until(has_struck)
        server.start()

    def lose_replies_to_rebuilds(self, traffic: Traffic) -> None:
        """To the call that installs one, and to its resend."""
        trap = self._chance.choice(self._proxies).cut_after(_INSTALLING, commands=2, reply=b":1")
        traffic.wait_until(lambda: not trap.left)

    def interrupt_a_rebuild(self, traffic: Traffic) -> None:
        """A server is killed once Redis has installed its rebuilt model."""
        server, proxy = self._chance.choice(list(zip(self.servers, self._proxies, strict=True)))
        trap = proxy.cut_after(_INSTALLING, reply=b":1", before_hanging_up=server.kill)
        traffic.wait_until(lambda: not trap.left)
        server.start()

    def fill_redis(self, traffic: Traffic) -> None:
        with traffic.until_refused("store_full"):
            ask(self.redis, "CONFIG SET", "maxmemory", 1)
        ask(self.redis, "CONFIG SET", "maxmemory", 0)


class SqliteSite(Site):
    def start(self) -> None:
        self._start_servers([f"sqlite:///{self._folder}/driftline.db"] * SERVERS)

    def faults(self) -> list[Fault]:
        return [*super().faults(), self.kill_a_server_as_it_stops, self.refuse_writes]

    def kill_a_server_as_it_stops(self, traffic: Traffic) -> None:
        """It cannot have stopped first, since it waits for the body of a request."""
        server = self._chance.choice(self.servers)

        def times_stopping() -> int:
            return server.log.read_text().count("Waiting for connections to close")

        before = times_stopping()
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(
                b"POST /feedback HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
                b"Content-Type: application/json\r\nContent-Length: 2\r\n\r\n"
            )
            connection.recv(1 << 16)  # "100 Continue"
            server.process.terminate()
            traffic.wait_until(lambda: times_stopping() > before)
            server.kill()
        server.start()

    def refuse_writes(self, traffic: Traffic) -> None:
        """As a full disk does, by a limit on the size of the servers' files."""
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        with traffic.until_refused("store_unavailable", "store_full"):
            for server in self.servers:
                resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 16, usual[1]))
        for server in self.servers:
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
