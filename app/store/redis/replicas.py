"""Which replicas must have a write before it is acknowledged.

All that are in step with the primary, since any of them may be promoted. That is not enough: to the
primary, a replica that was promoted looks like one that has died. So when one falls out of step,
nothing is acknowledged until it is back, is found to be down, or has been away for too long.
"""

import asyncio
import logging
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from redis import exceptions

from app.store.redis.server import Info, Line, Node, Server, parse_info
from app.store.redis.topologies import Topology

logger = logging.getLogger("driftline")

ABSENCE_SECONDS = 15.0  # then writes go on without the replica

_MOST_LAG_SECONDS = 2  # a replica reports once a second
_WAIT_MILLISECONDS = 1000
_PROBE_SECONDS, _MOST_PROBES = 1, 10
_EXCUSED_SECONDS = 60  # then a slow replica is waited for again


class Unconfirmed(Exception):
    """A failover could take back what this primary is sent now."""


class Listed(NamedTuple):
    """A replica, as its primary sees it."""

    node: Node
    is_online: bool  # its first copy has been sent, and it keeps reporting
    offset: int  # 0 until it has loaded that copy


def listed_in(info: Info) -> list[Listed]:
    lines = (line for name, line in info.items() if name.removeprefix("slave").isdigit())
    return [
        Listed(
            (own["ip"], int(own["port"])),
            own["state"] == "online" and int(own["lag"]) <= _MOST_LAG_SECONDS,
            int(own["offset"]),
        )
        for own in (dict(pair.split("=", 1) for pair in line.split(",")) for line in lines)
        if own["port"] != "0"  # as is a backup by redis-cli
    ]


def _history_of(info: Info) -> str:
    return info.get("master_replid", "")


def _is_a_rival(other: Info, primary: Info) -> bool:
    """Promoted from whichever history, since a primary that restarts begins a new one."""
    was_promoted = other["role"] == "master" and other.get("second_repl_offset", "-1") != "-1"
    return was_promoted and _history_of(other) != primary.get("master_replid2")  # its predecessor


@dataclass
class _Replica:
    was_in_step: bool = False
    was_reached: bool = False  # if not, a refusal may come from another at its address
    probes: int = 0
    absent_since: float | None = None
    slow_since: float | None = None  # it reports, but has confirmed no write in time
    excused_until: float = 0


class Replicas:
    def __init__(self, topology: Topology, minimum: int) -> None:
        self._topology = topology
        self._minimum = minimum
        # By the id of their primary's history, since an endpoint leads to one after the other.
        self._known = defaultdict[str, dict[Node, _Replica]](dict)

    async def confirm(self, primary: Server, info: Info, line: Line) -> None:
        """Wait for what was written on the line, just before the primary gave this `info`."""
        if not (needed := await self.count(primary, info)):
            return
        known = self._known[_history_of(info)]
        (having,) = await line.send(("WAIT", needed, _WAIT_MILLISECONDS))
        if having < needed:
            (now,) = await line.send(("INFO", "replication"))
            for node, _, offset in listed_in(parse_info(now)):
                if node in known and offset < int(info["master_repl_offset"]):
                    self._note_slow(node, known[node])
            raise Unconfirmed(f"only {having} of the {needed} replicas have confirmed it")
        for replica in known.values():
            if replica.excused_until < time.monotonic():
                replica.slow_since = None

    async def probe_again(self) -> None:
        """Those that may only have been too busy to answer."""
        for node, replica in [pair for known in self._known.values() for pair in known.items()]:
            if not replica.was_reached and 0 < replica.probes < _MOST_PROBES:
                await self._try_to_reach(node, replica)

    async def count(self, primary: Server, info: Info) -> int:
        """How many must have a write. Raises `Unconfirmed` if no number would make it safe."""
        if info["role"] != "master":
            raise Unconfirmed(f"{primary.name} is a replica, and not the primary")
        if self._topology.has_left(primary):  # while the write was on its way
            raise Unconfirmed(f"{primary.name} is no longer the primary")
        history = _history_of(info)
        if history not in self._known:  # one of them may have been promoted already
            self._known[history] = {r.node: _Replica() for r in self._topology.replicas_of(primary)}
        known = self._known[history]

        in_step, left_out = set(), set()
        for node, is_online, offset in listed_in(info):
            replica = known.setdefault(node, _Replica())
            if is_online and replica.excused_until > time.monotonic():
                left_out.add(node)
            elif is_online and (replica.was_in_step or offset or info["master_repl_offset"] == "0"):
                in_step.add(node)
                await self._welcome(node, replica)
            elif not replica.was_in_step:  # it is syncing
                left_out.add(node)
        for node in known.keys() - in_step - left_out:
            if node in known:
                await self._rule_out(node, known[node], info)
                known.pop(node, None)
        if len(in_step) < self._minimum:
            raise Unconfirmed(
                f"only {len(in_step)} of the {self._minimum} replicas that --wait-replicas asks "
                "for are in step"
            )
        return len(in_step)

    async def _welcome(self, node: Node, replica: _Replica) -> None:
        replica.was_in_step, replica.absent_since = True, None
        if not replica.probes:
            await self._try_to_reach(node, replica)

    async def _try_to_reach(self, node: Node, replica: _Replica) -> None:
        if isinstance(await self._probe(node), dict):
            replica.was_reached = True
        replica.probes += 1

    def _note_slow(self, node: Node, replica: _Replica) -> None:
        now = time.monotonic()
        replica.slow_since = replica.slow_since or now
        if now - replica.slow_since >= ABSENCE_SECONDS and replica.excused_until < now:
            replica.excused_until = now + _EXCUSED_SECONDS
            name = self._topology.server_at(node).name
            logger.warning("Redis's replica %s is too slow, and writes go on without it.", name)

    async def _rule_out(self, node: Node, replica: _Replica, primary: Info) -> None:
        """Raise `Unconfirmed` for as long as a replica that is not in step may have taken over."""
        since = replica.absent_since = replica.absent_since or time.monotonic()
        name = self._topology.server_at(node).name
        match await self._probe(node):
            case dict() as own if _is_a_rival(own, primary):
                patience, state = self._topology.handover_seconds, "has been promoted"
            case ConnectionRefusedError() if replica.was_reached:
                patience, state = 0, "is down"
            case own if replica.was_in_step or (isinstance(own, dict) and own["role"] == "slave"):
                patience, state = ABSENCE_SECONDS, "is out of step"
            case _:
                return
        if time.monotonic() - since < patience:
            raise Unconfirmed(f"the replica {name} {state}")
        if node in self._known[_history_of(primary)]:
            logger.warning("Redis's replica %s %s, and writes go on without it.", name, state)

    async def _probe(self, node: Node) -> Info | BaseException | None:
        """The replica's own account, or what kept us from it."""
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                return await self._topology.server_at(node).info("replication")
        except (exceptions.RedisError, OSError) as error:
            return error.__context__
