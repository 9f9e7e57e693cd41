"""Having each Redis write its files anew, from what it holds now."""

import asyncio
from collections.abc import Callable

from redis import exceptions

from app.errors import StoreUnavailable
from app.store.redis.permissions import forbidden
from app.store.redis.replicas import listed_in
from app.store.redis.server import Info, Server
from app.store.redis.topologies import Topology

# Each command, and the field of INFO that tells how it went.
REWRITES = {"BGREWRITEAOF": "aof_last_bgrewrite_status", "BGSAVE": "rdb_last_bgsave_status"}

_BUSY = ("loading", "aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
_POLL_SECONDS = 0.1
_LONGEST_SECONDS = 3600  # for one server


async def rewrite_everywhere(topology: Topology) -> list[str]:
    """Every shard, since a model may have been on any. Returns each server that it had to leave."""
    gaps = []
    for primary in await topology.primaries():
        info = await primary.info("replication")
        listed = [topology.server_at(replica.node) for replica in listed_in(info)]
        banned = await forbidden(primary, REWRITES)  # which was told at the start
        if len(banned) == len(REWRITES):
            continue
        for server in dict.fromkeys([primary, *listed, *topology.replicas_of(primary)]):
            try:
                async with asyncio.timeout(_LONGEST_SECONDS):
                    if server is not primary:
                        await _catch_up(server, int(info["master_repl_offset"]))
                    for command in await _rewrites_for(server):
                        if command not in banned:
                            await _rewrite(server, command)
            except (exceptions.RedisError, OSError) as error:
                if server is primary and not isinstance(error, exceptions.ResponseError):
                    raise
                gaps.append(f"{server.name} until it rewrites them by itself: {error}")
    return gaps


async def _catch_up(replica: Server, offset: int) -> None:
    def has_caught_up(info: Info) -> bool:
        if info.get("master_link_status") == "up":
            return int(info["slave_repl_offset"]) >= offset
        if info.get("master_sync_in_progress") == "1":
            return False
        raise exceptions.ConnectionError("it does not follow its primary")

    await _info_when(replica, has_caught_up)


async def _rewrites_for(server: Server) -> list[str]:
    info = await server.info()
    has_files = {
        "BGREWRITEAOF": info["aof_enabled"] == "1",
        "BGSAVE": await _has_a_dump(server, info),
    }
    return [command for command in REWRITES if has_files[command]]


async def _has_a_dump(server: Server, info: Info) -> bool:
    """Redis does not say. A dump where there was none would put on disk what was kept off it."""
    was_loaded = info["aof_enabled"] == "0" and info["rdb_last_load_keys_loaded"] != "0"
    if was_loaded or info["rdb_saves"] != "0":
        return True
    try:
        settings = await server.settings("save", "repl-diskless-load")
    except exceptions.ResponseError:
        return True
    was_a_replica = info["role"] == "slave" or info["second_repl_offset"] != "-1"
    return bool(settings["save"]) or (
        was_a_replica and settings["repl-diskless-load"] == "disabled"
    )


async def _rewrite(server: Server, command: str) -> None:
    while True:
        before = await _info_when(server, _is_idle)  # one under way may have begun too early
        try:
            await server.send(command)
            break
        except exceptions.ResponseError as error:
            if "in progress" in str(error) or "child process is active" in str(error):
                continue
            if (await server.info("persistence"))[REWRITES[command]] != "ok":
                raise StoreUnavailable(f"{server.name} cannot start {command}.") from error
            raise
    after = await _info_when(server, _is_idle)
    if after["run_id"] != before["run_id"] or after[REWRITES[command]] != "ok":
        raise StoreUnavailable(f"{server.name} did not complete {command}. See its log.")


def _is_idle(info: Info) -> bool:
    return all(info[field] == "0" for field in _BUSY)


async def _info_when(server: Server, holds: Callable[[Info], bool]) -> Info:
    while not holds(info := await server.info()):  # noqa: ASYNC110 (Redis sends no event)
        await asyncio.sleep(_POLL_SECONDS)
    return info
