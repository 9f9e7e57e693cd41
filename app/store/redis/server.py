"""The connections to one address."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

import hiredis
from redis import exceptions
from redis.asyncio import Connection, ConnectionPool

Command: TypeAlias = tuple[bytes | str | int, ...]
Node: TypeAlias = tuple[str, int]
Info: TypeAlias = dict[str, str]

_ANY_NUMBER = 2**31  # of connections, which their users limit


class Line:
    """One connection, for commands that must follow each other on it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def send(self, *commands: Command) -> list[Any]:
        # The library would pass over the arguments twice in Python, and a commit has thousands.
        packed = b"".join(map(hiredis.pack_command, commands))  # type: ignore[arg-type]
        await self._connection.send_packed_command(packed)
        replies = []
        for _ in commands:
            try:
                replies.append(await self._connection.read_response())
            except exceptions.ResponseError as error:
                replies.append(error)
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies


class Server:
    def __init__(self, node: Node, options: dict[str, Any]) -> None:
        host, port = self.node = node
        self.name = f"{host}:{port}"
        self._pool = ConnectionPool(host=host, port=port, max_connections=_ANY_NUMBER, **options)
        self._used: set[Connection] = set()
        self._outdated: set[Connection] = set()

    @asynccontextmanager
    async def line(self) -> AsyncIterator[Line]:
        connection = await self._pool.get_connection()  # type: ignore[no-untyped-call]
        try:
            if connection in self._outdated:
                self._outdated.remove(connection)
                await connection.disconnect(nowait=True)
            self._used.add(connection)
            yield Line(connection)
        finally:
            await self._pool.release(connection)

    async def send(self, *command: bytes | str | int) -> Any:
        async with self.line() as line:
            return (await line.send(command))[0]

    async def info(self, *sections: str) -> Info:
        return parse_info(await self.send("INFO", *sections))

    async def settings(self, *names: str) -> dict[str, str]:
        return parse_map(await self.send("CONFIG", "GET", *names))

    def reconnect(self) -> None:
        """From now on use only new connections, since the address may lead to another Redis."""
        self._outdated = self._used.copy()

    async def aclose(self) -> None:
        await self._pool.aclose()


def parse_info(reply: bytes) -> Info:
    lines = (line.partition(":") for line in reply.decode(errors="replace").splitlines())
    return {name: value for name, colon, value in lines if colon}


def parse_map(reply: dict[bytes, bytes] | list[bytes]) -> dict[str, str]:
    """It is a flat list in the older of Redis's two protocols."""
    pairs = reply.items() if isinstance(reply, dict) else zip(reply[::2], reply[1::2], strict=True)
    return {name.decode(): value.decode() for name, value in pairs}
