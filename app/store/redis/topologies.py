"""Reaching the primary that holds a key, in each way that Redis is deployed."""

from typing import Any, Protocol, TypeAlias

import hiredis
from redis import exceptions
from redis.asyncio import Connection, ConnectionPool, Redis, SSLConnection
from redis.asyncio.cluster import ClusterNode, RedisCluster
from redis.asyncio.sentinel import MasterNotFoundError, Sentinel

from app.store.redis.address import Address, malformed

Command: TypeAlias = tuple[bytes | str | int, ...]

_SENTINEL_TIMEOUT_SECONDS = 0.5  # then the next one is asked


class Topology(Protocol):
    def place_of(self, key: str) -> str:
        """The same for keys that are reached or lost together."""

    async def send(self, key: str, command: Command) -> Any: ...

    async def send_together(self, key: str, *commands: Command) -> list[Any]:
        """On one connection, to the key's primary."""

    async def settings(self, *names: str) -> list[dict[str, str]]:
        """Of each server that is known."""

    async def aclose(self) -> None: ...


def topology_at(address: Address) -> Topology:
    try:
        if address.kind == "cluster":
            return Cluster(address)
        return Watched(address) if address.kind == "sentinel" else Single.at(address)
    except (TypeError, exceptions.RedisClusterException):  # an option that it does not have
        raise malformed() from None


class Single:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    @classmethod
    def at(cls, address: Address) -> "Single":
        host, port = address.nodes[0]
        kind = SSLConnection if address.uses_tls else Connection
        options: dict[str, Any] = {"connection_class": kind, "host": host, "port": port}
        return cls(Redis.from_pool(ConnectionPool(**options | address.options)))

    def place_of(self, key: str) -> str:
        return ""

    async def send(self, key: str, command: Command) -> Any:
        # The client would pass over the arguments twice in Python, and a commit has thousands.
        pool = self._redis.connection_pool
        connection = await pool.get_connection()  # type: ignore[no-untyped-call]
        try:
            packed = hiredis.pack_command(command)  # type: ignore[arg-type]
            await connection.send_packed_command(packed)
            return await connection.read_response()
        finally:
            await pool.release(connection)

    async def send_together(self, key: str, *commands: Command) -> list[Any]:
        pipeline = self._redis.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return _without_errors(await pipeline.execute(raise_on_error=False))

    async def settings(self, *names: str) -> list[dict[str, str]]:
        found = await self._redis.config_get(*names)
        return [{name: found.get(name) or "" for name in names}]

    async def aclose(self) -> None:
        await self._redis.aclose()


class Watched(Single):
    """Each new connection asks the Sentinels where the primary is."""

    def __init__(self, address: Address) -> None:
        tls = {name: value for name, value in address.options.items() if name.startswith("ssl_")}
        tls["ssl"] = address.uses_tls
        waits = ("socket_timeout", "socket_connect_timeout")
        own = tls | address.sentinel_credentials | dict.fromkeys(waits, _SENTINEL_TIMEOUT_SECONDS)
        self._sentinels = _Sentinels(address.nodes, sentinel_kwargs=own)
        super().__init__(self._sentinels.master_for(address.service, **address.options | tls))

    async def aclose(self) -> None:
        await super().aclose()
        await self._sentinels.aclose()


class _Sentinels(Sentinel):
    async def discover_master(self, service_name: str) -> Any:
        try:
            return await super().discover_master(service_name)
        except MasterNotFoundError:  # whose message lists each connection's options
            raise exceptions.ConnectionError(
                f"no Sentinel names a working primary for '{service_name}'. Unless a failover is "
                "under way, check the name, the Sentinels' addresses, TLS and sentinel_password."
            ) from None


class Cluster:
    def __init__(self, address: Address) -> None:
        self._cluster = RedisCluster(
            startup_nodes=[ClusterNode(*node) for node in address.nodes],
            ssl=address.uses_tls,
            require_full_coverage=False,  # the models of the other shards can still be served
            dynamic_startup_nodes=False,  # names outlive the addresses that they lead to
            **address.options,
        )

    def place_of(self, key: str) -> str:
        return node.name if (node := self._node_of(key)) else ""

    async def send(self, key: str, command: Command) -> Any:
        return await self._cluster.execute_command(*command)

    async def send_together(self, key: str, *commands: Command) -> list[Any]:
        await self._cluster.initialize()
        pipeline, node = self._cluster.pipeline(), self._node_of(key)
        try:
            if node is None:
                raise exceptions.ConnectionError("no node of the cluster has this key's slot")
            for command in commands:
                pipeline.execute_command(*command, target_nodes=node)
            replies = await pipeline.execute(raise_on_error=False, allow_redirections=False)
            return _without_errors(replies)
        except (exceptions.AskError, exceptions.ConnectionError, exceptions.TimeoutError) as error:
            # The library would follow a redirection with one command and not the other.
            await self._cluster.nodes_manager.initialize()
            if isinstance(error, exceptions.AskError):
                raise exceptions.ConnectionError("the key's slot is moving") from error
            raise

    async def settings(self, *names: str) -> list[dict[str, str]]:
        await self._cluster.initialize()
        return [
            await self._cluster.execute_command("CONFIG GET", *names, target_nodes=node)
            for node in self._cluster.get_primaries()
        ]

    async def aclose(self) -> None:
        await self._cluster.aclose()

    def _node_of(self, key: str) -> ClusterNode | None:
        nodes = self._cluster.nodes_manager.slots_cache.get(self._cluster.keyslot(key))
        return nodes[0] if nodes else None


def _without_errors(replies: list[Any]) -> list[Any]:
    """The library would quote the command, and with it a user's data."""
    for reply in replies:
        if isinstance(reply, Exception):
            raise reply
    return replies
