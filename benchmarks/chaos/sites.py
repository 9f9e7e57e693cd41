"""A deployment on each store, and the faults that can be done to it."""

import os
import random
import resource
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from benchmarks.chaos.proxy import Proxy
from benchmarks.processes import DriftlineServer, RedisServer

SERVERS = 2


class Site(ExitStack):
    """A fault returns when all is well again, and says whether it struck."""

    def __init__(self, folder: Path, chance: random.Random) -> None:
        super().__init__()
        self.servers: list[DriftlineServer] = []
        self.rewinds: list[tuple[float, float]] = []  # the times that an older file took back
        self._folder = folder
        self._chance = chance

    def faults(self) -> list[Callable[[], bool]]:
        return [self.kill_a_server, self.pause_a_server]

    def kill_a_server(self) -> bool:
        server = self._chance.choice(self.servers)
        server.kill()
        server.start()
        return True

    def pause_a_server(self) -> bool:
        group = self._chance.choice(self.servers).process.pid
        os.killpg(group, signal.SIGSTOP)
        self._wait()
        os.killpg(group, signal.SIGCONT)
        return True

    def _add_server(self, store: str) -> None:
        folder = self._folder / f"server-{len(self.servers)}"
        self.servers.append(self.enter_context(DriftlineServer(folder, store=store)))

    def _refusals(self) -> int:
        return sum(server.log.read_text().count('"status": 503') for server in self.servers)

    def _wait(self) -> None:
        time.sleep(self._chance.uniform(0.2, 1))


class RedisSite(Site):
    def start(self, options: tuple[str, ...] = RedisServer.DURABLE) -> None:
        self.redis = self.enter_context(RedisServer(self._folder / "redis", options))
        self._proxies = [self.enter_context(Proxy(self.redis.port)) for _ in range(SERVERS)]
        for proxy in self._proxies:
            self._add_server(proxy.url)

    def faults(self) -> list[Callable[[], bool]]:
        return [
            *super().faults(),
            self.kill_redis,
            self.bring_back_an_older_file,
            self.lose_replies,
            self.flush_the_scripts,
            self.interrupt_a_snapshot,
            self.fill_redis,
        ]

    def kill_redis(self) -> bool:
        self.redis.kill()
        self._wait()
        self.redis.start()
        return True

    def bring_back_an_older_file(self) -> bool:
        redis, older, copied_at = self.redis, self._folder / "older", time.monotonic()
        redis.kill()
        shutil.copytree(redis.folder, older)
        redis.start()
        self._wait()
        redis.kill()
        self.rewinds.append((copied_at, time.monotonic()))
        shutil.rmtree(redis.folder)
        older.rename(redis.folder)
        redis.start()
        return True

    def lose_replies(self) -> bool:
        """To labels. The server makes up for one by itself, so there are several."""
        proxy = self._chance.choice(self._proxies)
        has_struck = proxy.cut_after(b"\r\nlabel", commands=5).wait(2)
        proxy.disarm()
        return has_struck

    def flush_the_scripts(self) -> bool:
        with self.redis.client() as redis:
            return bool(redis.script_flush())

    def interrupt_a_snapshot(self) -> bool:
        """A server that is told to stop writes one, and is killed after the first of its chunks."""
        server, proxy = self._chance.choice(list(zip(self.servers, self._proxies, strict=True)))
        written = proxy.cut_after(rb'"chunks":(?!1,)')
        server.process.terminate()
        has_struck = written.wait(2)
        server.kill()
        proxy.disarm()
        server.start()
        return has_struck

    def fill_redis(self) -> bool:
        before = self._refusals()
        with self.redis.client() as redis:
            redis.config_set("maxmemory", 1)
            self._wait()
            redis.config_set("maxmemory", 0)
        return self._refusals() > before


class SqliteSite(Site):
    def start(self) -> None:
        for _ in range(SERVERS):
            self._add_server(f"sqlite:///{self._folder}/driftline.db")

    def faults(self) -> list[Callable[[], bool]]:
        return [*super().faults(), self.kill_a_server_as_it_stops, self.refuse_writes]

    def kill_a_server_as_it_stops(self) -> bool:
        server = self._chance.choice(self.servers)
        server.process.terminate()
        time.sleep(self._chance.uniform(0.1, 0.4))
        has_struck = server.process.poll() is None
        server.kill()
        server.start()
        return has_struck

    def refuse_writes(self) -> bool:
        """As a full disk does, by a limit on the size of the servers' files."""
        before, usual = self._refusals(), resource.getrlimit(resource.RLIMIT_FSIZE)
        for server in self.servers:
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 16, usual[1]))
        self._wait()
        for server in self.servers:
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        return self._refusals() > before
