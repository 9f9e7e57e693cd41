"""Deployments on Redis with replicas, all with default settings, and their failovers."""

import random
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from redis import ResponseError

from benchmarks.chaos.proxy import Proxy
from benchmarks.chaos.sites import SERVERS, Fault, Site
from benchmarks.chaos.traffic import LEDGER, Traffic
from benchmarks.processes import RedisServer, wait_until
from benchmarks.topologies import Certificates, Cluster, Migration, Replicated, Watched, ask

Redis = TypeVar("Redis", bound=Replicated)


class FailoverSite(Site, Generic[Redis]):
    TOPOLOGY: type[Redis]

    def __init__(
        self, folder: Path, chance: random.Random, certificates: Certificates | None = None
    ) -> None:
        super().__init__(folder, chance)
        self.redis: Redis = self.TOPOLOGY(folder, certificates)
        self.enter_context(self.redis)

    def start(self) -> None:
        self.redis.start()
        self._start_servers([self._url()] * SERVERS)
        self.wait_until_well()

    def wait_until_well(self) -> None:
        wait_until(self.redis.is_settled)
        super().wait_until_well()

    def kill_a_replica(self, traffic: Traffic) -> None:
        primary, replica = self._pair()
        replica.kill()
        traffic.wait_for_a_label()
        self._bring_back(replica, primary)

    def _url(self) -> str:
        return self.redis.url

    def _pair(self) -> tuple[RedisServer, RedisServer]:
        """The ledger's primary, and one of its replicas."""
        primary = self.redis.primary_of(LEDGER)
        return primary, self.redis.replica_of(primary)

    def _bring_back(self, server: RedisServer, primary: RedisServer) -> None:
        server.start()
        self.redis.follow(server, primary)


class SentinelSite(FailoverSite[Watched]):
    TOPOLOGY = Watched

    def faults(self) -> list[Fault]:
        return [self.fail_over_as_planned, self.kill_the_primary, self.kill_a_replica]

    def fail_over_as_planned(self, traffic: Traffic) -> None:
        """The old primary takes writes until the Sentinels demote it, some ten seconds later."""
        old, sentinel = self.redis.primary_of(LEDGER), self._chance.choice(self.redis.sentinels)

        def has_switched() -> bool:
            if self.redis.named_primary(sentinel) is not old:
                return True
            with suppress(ResponseError):  # one is under way, or it knows of no good replica yet
                ask(sentinel, "SENTINEL", "FAILOVER", "main")
            return False

        traffic.wait_until(has_switched)

    def kill_the_primary(self, traffic: Traffic) -> None:
        old, sentinels = self.redis.primary_of(LEDGER), self.redis.sentinels
        old.kill()
        traffic.wait_until(lambda: old not in map(self.redis.named_primary, sentinels))
        traffic.wait_for_a_label()
        self._bring_back(old, self.redis.named_primary(sentinels[0]))


class ClusterSite(FailoverSite[Cluster]):
    TOPOLOGY = Cluster

    def faults(self) -> list[Fault]:
        return [
            self.fail_over_as_planned,
            self.take_over_unasked,
            self.kill_the_primary,
            self.kill_a_replica,
            self.migrate_a_slot,
        ]

    def fail_over_as_planned(self, traffic: Traffic) -> None:
        self._promote(traffic)

    def take_over_unasked(self, traffic: Traffic) -> None:
        self._promote(traffic, "TAKEOVER")

    def kill_the_primary(self, traffic: Traffic) -> None:
        old, new = self._pair()
        old.kill()
        traffic.wait_for_a_label()
        self._bring_back(old, new)

    def migrate_a_slot(self, traffic: Traffic) -> None:
        migration = Migration(self.redis, LEDGER)
        migration.begin()
        migration.move_a_key()
        with self.redis.primary_of(LEDGER).client() as source:
            source.config_resetstat()
            traffic.wait_until(lambda: "errorstat_TRYAGAIN" in source.info("errorstats"))
        migration.finish()

    def _promote(self, traffic: Traffic, *how: str) -> None:
        _, replica = self._pair()

        def is_promoted() -> bool:
            return bool(ask(replica, "INFO")["role"] == "master")

        def promote() -> bool:
            with suppress(ResponseError, TimeoutError):  # Redis gives up on one that is slow
                ask(replica, "CLUSTER", "FAILOVER", *how)
                wait_until(is_promoted, seconds=10)
            return is_promoted()

        traffic.wait_until(promote)
        traffic.wait_for_a_label()

    def _bring_back(self, server: RedisServer, primary: RedisServer) -> None:
        server.start()  # it finds its place by itself


class EndpointSite(FailoverSite[Replicated]):
    """One address leads to the primary, as on managed Redis. Open connections stay as they are."""

    TOPOLOGY = Replicated

    def faults(self) -> list[Fault]:
        return [self.hand_over, self.promote_first, self.kill_the_primary, self.kill_a_replica]

    def hand_over(self, traffic: Traffic) -> None:
        """The old primary answers READONLY."""
        old, new = self._pair()
        ask(old, "FAILOVER")
        traffic.wait_until(lambda: ask(new, "INFO")["role"] == "master")
        self._endpoint.redis_port = new.port
        traffic.wait_for_a_label()

    def promote_first(self, traffic: Traffic) -> None:
        """The old primary still takes writes, and the endpoint still leads to it."""
        old, new = self._pair()
        ask(new, "REPLICAOF", "NO", "ONE")
        traffic.wait_for_an_answer()
        self._endpoint.redis_port = new.port
        self.redis.follow(old, new)

    def kill_the_primary(self, traffic: Traffic) -> None:
        old, new = self._pair()
        with traffic.until_refused():
            old.kill()
        ask(new, "REPLICAOF", "NO", "ONE")
        self._endpoint.redis_port = new.port
        traffic.wait_for_a_label()
        self._bring_back(old, new)

    def _url(self) -> str:
        port = self.redis.primary_of(LEDGER).port
        self._endpoint = self.enter_context(Proxy(port))
        return self.redis.url.replace(f":{port}", f":{self._endpoint.port}")
