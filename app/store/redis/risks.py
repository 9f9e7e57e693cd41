"""The settings of a Redis that can lose what it has acknowledged, or keep what was deleted."""

from redis.exceptions import ResponseError

from app.store.redis.permissions import forbidden
from app.store.redis.rewriting import REWRITES
from app.store.redis.topologies import Topology

_SETTINGS = ("appendonly", "appendfsync", "no-appendfsync-on-rewrite", "maxmemory-policy")


async def risks_of(topology: Topology) -> list[str]:
    risks = await _risks_of_loss(topology)
    primaries = await topology.primaries()
    if banned := {name for primary in primaries for name in await forbidden(primary, REWRITES)}:
        risks.append(
            f"Redis forbids {' and '.join(sorted(banned))}, so the words of deleted models and ids "
            "stay in its files until it rewrites them by itself."
        )
    return risks


async def _risks_of_loss(topology: Topology) -> list[str]:
    try:
        servers = [await primary.settings(*_SETTINGS) for primary in await topology.primaries()]
    except ResponseError:  # as on most managed services
        return [
            "Redis does not show its settings. Check that it has appendonly yes, "
            "appendfsync always and maxmemory-policy noeviction."
        ]
    return list(dict.fromkeys(risk for found in servers for risk in _risks_in(found)))


def _risks_in(found: dict[str, str]) -> list[str]:
    appendonly, fsync, pauses_fsync, policy = (found.get(name) or "" for name in _SETTINGS)
    risks = []
    if appendonly != "yes":
        risks.append(
            "Redis has appendonly no, so its crash loses every label since its last dump. "
            "Set appendonly yes and appendfsync always."
        )
    elif fsync != "always":
        risks.append(
            f"Redis has appendfsync {fsync}, so a crash of its machine loses the last seconds of "
            "labels. Set appendfsync always."
        )
    elif pauses_fsync == "yes":
        risks.append(
            "Redis has no-appendfsync-on-rewrite yes, so a crash of its machine during a rewrite "
            "loses the last seconds of labels. Set it to no."
        )
    if policy.startswith("allkeys"):  # the volatile ones take only keys that expire, as ours do not
        risks.append(
            f"Redis has maxmemory-policy {policy}, so when full it drops parts of models. "
            "Set maxmemory-policy noeviction."
        )
    return risks
