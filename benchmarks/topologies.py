"""Redis with replicas on loopback: a plain pair, a primary with Sentinels, and a Cluster."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from benchmarks.processes import RedisServer, free_port, wait_until

PASSWORD, SENTINEL_PASSWORD = "hush/@,1", "hush&2"

_DOWN_AFTER_MILLISECONDS = 2000


class Certificates(NamedTuple):
    authority: str
    server: str  # with its key


def ask(server: RedisServer, *command: object) -> Any:
    def attempt() -> list[Any]:
        # Sentinels hang up on all clients of a server that they reconfigure.
        with suppress(redis.ConnectionError), server.client() as client:
            return [client.execute_command(*command)]
        return []

    return wait_until(attempt)[0]


def wait_for_link(replica: RedisServer) -> None:
    wait_until(lambda: ask(replica, "INFO").get("master_link_status") == "up")


class Topology(ExitStack):
    """Servers with passwords and, given certificates, with TLS."""

    url: str

    def __init__(self, folder: Path, certificates: Certificates | None = None) -> None:
        super().__init__()
        self.folder, self.certificates = folder, certificates
        self.servers: list[RedisServer] = []  # those that hold data

    def add(self, *options: object) -> RedisServer:
        replication = "--masterauth", PASSWORD, "--repl-diskless-sync-delay", 0
        folder = self.folder / f"redis-{len(self.servers)}"
        self.servers.append(
            self._run(folder, PASSWORD, *RedisServer.DURABLE, *replication, *options)
        )
        return self.servers[-1]

    def url_of(
        self, kind: str, servers: Sequence[RedisServer], path: str = "", **options: str
    ) -> str:
        """`kind` is what follows "redis" in the scheme."""
        nodes = ",".join(f"127.0.0.1:{server.port}" for server in servers)
        if self.certificates:
            kind, options["ssl_ca_certs"] = f"s{kind}", self.certificates.authority
        return f"redis{kind}://:{quote(PASSWORD, safe='')}@{nodes}{path}?{urlencode(options)}"

    def _run(self, folder: Path, password: str, *options: object) -> RedisServer:
        access: dict[str, Any] = {"password": password}
        if self.certificates:
            authority, own = self.certificates
            options += ("--tls-cert-file", own, "--tls-key-file", own)
            options += ("--tls-ca-cert-file", authority, "--tls-auth-clients", "no")
            options += ("--tls-replication", "yes", "--tls-cluster", "yes")
            access |= {"ssl": True, "ssl_ca_certs": authority}
        words = tuple(map(str, (*options, "--requirepass", password)))
        return self.enter_context(RedisServer(folder, words, **access))


class Replicated(Topology):
    """A primary and a replica, with nothing that fails over by itself."""

    REPLICAS = 1

    def start(self) -> None:
        primary = self.add()
        for _ in range(self.REPLICAS):
            self.follow(self.add(), primary)
        self.url = self.url_of("", [primary])
        wait_until(lambda: Replicated.is_settled(self))

    def primary_of(self, model: str) -> RedisServer:
        return next(server for server in self.servers if ask(server, "INFO")["role"] == "master")

    def replica_of(self, primary: RedisServer) -> RedisServer:
        port = ask(primary, "INFO")["slave0"]["port"]
        return next(server for server in self.servers if server.port == port)

    def follow(self, replica: RedisServer, primary: RedisServer) -> None:
        ask(replica, "REPLICAOF", "127.0.0.1", primary.port)

    def is_settled(self) -> bool:
        """Whether each primary has all its replicas, and knows that they are in step."""
        infos = [ask(server, "INFO") for server in self.servers]
        in_step = [
            replica["state"] == "online" and (replica["offset"] or not info["master_repl_offset"])
            for info in infos
            if info["role"] == "master"
            for replica in (info[f"slave{n}"] for n in range(info["connected_slaves"]))
        ]
        linked = sum(info.get("master_link_status") == "up" for info in infos)
        expected = len(infos) * self.REPLICAS // (self.REPLICAS + 1)
        return all(in_step) and len(in_step) == linked == expected


class Watched(Replicated):
    """A primary, two replicas and three Sentinels."""

    REPLICAS = 2

    def start(self) -> None:
        super().start()
        self.sentinels = [self._add_sentinel(self.folder / f"sentinel-{n}") for n in range(3)]
        self.url = self.url_of(
            "+sentinel", self.sentinels, "/main/1", sentinel_password=SENTINEL_PASSWORD
        )
        wait_until(self.is_settled)

    def named_primary(self, sentinel: RedisServer) -> RedisServer:
        _, port = ask(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")
        return next(server for server in self.servers if server.port == int(port))

    def is_settled(self) -> bool:
        states = []
        for sentinel in self.sentinels:
            with sentinel.client() as client:
                state: Any = client.sentinel_master("main")
            states.append((state["port"], state["num-other-sentinels"], state["num-slaves"]))
        return super().is_settled() and set(states) == {(self.primary_of("").port, 2, 2)}

    def _add_sentinel(self, folder: Path) -> RedisServer:
        folder.mkdir()
        (folder / "sentinel.conf").write_text(f"""
            sentinel monitor main 127.0.0.1 {self.servers[0].port} 2
            sentinel auth-pass main {PASSWORD}
            sentinel down-after-milliseconds main {_DOWN_AFTER_MILLISECONDS}
            sentinel failover-timeout main 3000
        """)
        return self._run(folder, SENTINEL_PASSWORD, "sentinel.conf", "--sentinel")


class Cluster(Replicated):
    """Three primaries, each with a replica."""

    SHARDS = 3

    def start(self) -> None:
        options = "--cluster-enabled", "yes", "--cluster-node-timeout", _DOWN_AFTER_MILLISECONDS
        buses = [free_port() for _ in range(self.SHARDS * (1 + self.REPLICAS))]
        nodes = [self.add(*options, "--cluster-port", bus) for bus in buses]
        share = -(-REDIS_CLUSTER_HASH_SLOTS // self.SHARDS)
        for index, node in enumerate(nodes):
            ask(node, "CLUSTER SET-CONFIG-EPOCH", index + 1)
            if slots := range(REDIS_CLUSTER_HASH_SLOTS)[index * share :][:share]:
                ask(node, "CLUSTER", "ADDSLOTSRANGE", slots[0], slots[-1])
        for index, node in enumerate(nodes):
            for other, bus in zip(nodes[:index], buses, strict=False):
                ask(node, "CLUSTER MEET", "127.0.0.1", other.port, bus)
        ids = [ask(node, "CLUSTER", "MYID") for node in nodes]
        wait_until(lambda: all(id in ask(node, "CLUSTER", "NODES") for node in nodes for id in ids))
        for index, node in enumerate(nodes[self.SHARDS :]):
            ask(node, "CLUSTER REPLICATE", ids[index % self.SHARDS])
        self.url = self.url_of("+cluster", nodes[: self.SHARDS])
        wait_until(self.is_settled)

    def primaries(self) -> list[RedisServer]:
        return [server for server in self.servers if ask(server, "INFO")["role"] == "master"]

    def primary_of(self, model: str) -> RedisServer:
        slot, ranges = key_slot(model.encode()), ask(self.servers[0], "CLUSTER", "SLOTS")
        port = next(owner[1] for first, last, owner, *_ in ranges if first <= slot <= last)
        return next(server for server in self.servers if server.port == port)

    def is_settled(self) -> bool:
        owners = {
            tuple(sorted((first, owner[1]) for first, _, owner, *_ in ranges))
            for ranges in (ask(node, "CLUSTER", "SLOTS") for node in self.servers)
        }
        return len(owners) == 1 and super().is_settled() and all(map(self._sees_all, self.servers))

    def _sees_all(self, node: RedisServer) -> bool:
        others = ask(node, "CLUSTER", "NODES")
        is_up = b"cluster_state:ok" in ask(node, "CLUSTER", "INFO") and b"fail" not in others
        return is_up and bool(others.count(b"slave") == self.SHARDS * self.REPLICAS)


class Migration:
    """A model's slot on its way to another shard, in the steps that `redis-cli --cluster` takes."""

    def __init__(self, cluster: Cluster, model: str) -> None:
        self._slot, self._primaries = key_slot(model.encode()), cluster.primaries()
        self._source = cluster.primary_of(model)
        self.target = next(other for other in self._primaries if other is not self._source)

    def begin(self) -> None:
        self._set(self.target, "IMPORTING", self._source)
        self._set(self._source, "MIGRATING", self.target)

    def move_a_key(self) -> bool:
        """False if none was left."""
        if keys := ask(self._source, "CLUSTER", "GETKEYSINSLOT", self._slot, 1):
            place = "127.0.0.1", self.target.port
            ask(self._source, "MIGRATE", *place, keys[0], 0, 60_000, "AUTH", PASSWORD)
        return bool(keys)

    def finish(self) -> None:
        while self.move_a_key():
            pass
        for node in dict.fromkeys([self.target, self._source, *self._primaries]):
            self._set(node, "NODE", self.target)

    def _set(self, node: RedisServer, state: str, other: RedisServer) -> None:
        ask(node, "CLUSTER", "SETSLOT", self._slot, state, ask(other, "CLUSTER", "MYID"))
