"""Finding the primary that holds a key, in each way that Redis is deployed."""

import asyncio
import random
from abc import ABC, abstractmethod
from typing import NamedTuple

from redis import exceptions
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from app.errors import StoreUnavailable
from app.store.redis.address import Address
from app.store.redis.server import Node, Server, parse_map
from app.store.shared_call import SharedCall


class Topology(ABC):
    # How long a primary may go on taking writes after one of its replicas was promoted.
    handover_seconds = 60.0
    commands: tuple[str, ...] = ()  # that only this one needs

    def __init__(self, address: Address) -> None:
        self.refresh = SharedCall(self._look_up)
        self._address = address
        self._servers: dict[Node, Server] = {}
        self._shards: dict[Server, list[Server]] = {}  # each primary's replicas

    def server_at(self, node: Node) -> Server:
        if node not in self._servers:
            self._servers[node] = Server(node, self._address.options)
        return self._servers[node]

    def place_of(self, key: str) -> str:
        """The same for keys that are reached or lost together."""
        return ""

    async def primaries(self) -> list[Server]:
        if not self._shards:
            await self.refresh()
        return list(self._shards)

    async def primary_of(self, key: str) -> Server:
        return (await self.primaries())[0]

    def replicas_of(self, primary: Server) -> list[Server]:
        """Those that the Sentinels or the Cluster know of, and do not take to be down."""
        return self._shards.get(primary, [])

    def has_left(self, primary: Server) -> bool:
        """Whether another has been named since, of which this one may not know."""
        return False

    def follow(self, redirection: exceptions.AskError) -> Server:
        raise StoreUnavailable("This Redis is part of a cluster. Use redis+cluster://.")

    async def aclose(self) -> None:
        for server in list(self._servers.values()):
            await server.aclose()

    @abstractmethod
    async def _look_up(self) -> None:
        """Set the shards, or fail and leave them as they are."""


def topology_at(address: Address) -> Topology:
    if address.kind == "cluster":
        return Cluster(address)
    return Watched(address) if address.kind == "sentinel" else Single(address)


class Single(Topology):
    """One Redis, or an endpoint that leads to whichever is the primary."""

    async def _look_up(self) -> None:
        self._shards = {self.server_at(self._address.nodes[0]): []}


class _View(NamedTuple):
    """One Sentinel's."""

    epoch: int  # rises with each failover
    primary: Node
    replicas: list[Node]


class Watched(Topology):
    """All Sentinels are asked, since the one that leads a failover is seconds ahead of the rest."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._sentinels = [Server(node, address.sentinel_options) for node in address.nodes]

    def has_left(self, primary: Server) -> bool:
        return primary not in self._shards

    async def aclose(self) -> None:
        await super().aclose()
        for sentinel in self._sentinels:
            await sentinel.aclose()

    async def _look_up(self) -> None:
        answers = await asyncio.gather(*map(self._ask, self._sentinels))
        if not (views := [view for view in answers if isinstance(view, _View)]):
            raise exceptions.ConnectionError(
                f"no Sentinel names a primary for '{self._address.service}'. Check the name, the "
                f"Sentinels' addresses, TLS and sentinel_password. The first said: {answers[0]}"
            )
        _, primary, replicas = max(views)
        others = [self.server_at(node) for node in replicas if node != primary]
        self._shards = {self.server_at(primary): others}

    async def _ask(self, sentinel: Server) -> _View | exceptions.RedisError:
        # MASTER goes on naming the old primary until the end of a failover.
        questions = ("MASTER", "GET-MASTER-ADDR-BY-NAME", "REPLICAS")
        try:
            async with sentinel.line() as line:
                state, (host, port), replicas = await line.send(
                    *(("SENTINEL", question, self._address.service) for question in questions)
                )
        except exceptions.RedisError as error:
            return error
        return _View(
            int(parse_map(state)["config-epoch"]),
            (host.decode(), int(port)),
            [
                (replica["ip"], int(replica["port"]))
                for replica in map(parse_map, replicas)
                if "s_down" not in replica["flags"]
            ],
        )


class Cluster(Topology):
    handover_seconds = 2.0  # the promoted node tells the others at once
    commands = ("ASKING", "CLUSTER SLOTS")

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._owners: list[Server | None] = [None] * REDIS_CLUSTER_HASH_SLOTS

    def place_of(self, key: str) -> str:
        return owner.name if (owner := self._owners[key_slot(key.encode())]) else ""

    async def primary_of(self, key: str) -> Server:
        await self.primaries()
        if owner := self._owners[key_slot(key.encode())]:
            return owner
        raise exceptions.ConnectionError("no node of the cluster has this key's slot")

    def follow(self, redirection: exceptions.AskError) -> Server:
        server = self.server_at((redirection.host or self._address.nodes[0][0], redirection.port))
        if isinstance(redirection, exceptions.MovedError):
            self._owners[redirection.slot_id] = server
        return server

    async def _look_up(self) -> None:
        # The URL's too, since names outlive the addresses that they lead to.
        known = {*map(self.server_at, self._address.nodes), *self._shards}
        failure = ""
        for server in random.sample(list(known), len(known)):  # or one that is cut off would stay
            try:
                return await self._read_slots(server)
            except exceptions.RedisError as error:
                failure = str(error)
        raise exceptions.ConnectionError(f"no node tells the cluster's slots: {failure}")

    async def _read_slots(self, server: Server) -> None:
        owners: list[Server | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        shards = {}
        for first, last, *nodes in await server.send("CLUSTER", "SLOTS"):
            primary, *replicas = (
                self.server_at((host.decode() if host else server.node[0], port))
                for host, port, *_ in nodes
            )
            owners[first : last + 1] = [primary] * (last + 1 - first)
            shards[primary] = replicas
        if not shards:
            raise exceptions.ClusterDownError("none is assigned")
        self._owners, self._shards = owners, shards
