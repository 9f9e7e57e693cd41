"""The commands that Driftline needs, and whether the ACL of its user allows them."""

import re
from collections.abc import Iterable
from pathlib import Path

from redis import exceptions

from app.errors import StoreUnavailable
from app.store.redis.server import Server
from app.store.redis.topologies import Topology

# Beside those that the scripts call, and those of the topology.
_SENT = ("EVAL", "EVALSHA", "HEXISTS", "HGET", "INFO", "WAIT", "ZADD", "ZRANGE", "ZREM")

_KEYS = ("driftline:models", "driftline:scrub", "driftline:{model}:head")

# A command gets as many words as Redis accepts, and may take any for a key. One that it accepts in
# no form has been renamed away.
_FORBIDDEN = """#!lua flags=no-writes
local key, forbidden = ARGV[1], {}
for i = 2, #ARGV do
  local name, rest = string.match(ARGV[i], '(%S+) ?(.*)')
  local words = { name, rest ~= '' and rest or key, key, key, key, key, key }
  local is_accepted, is_allowed
  for count = #words, 1, -1 do
    is_accepted, is_allowed = pcall(redis.acl_check_cmd, unpack(words, 1, count))
    if is_accepted then break end
  end
  if not (is_accepted and is_allowed) then table.insert(forbidden, ARGV[i]) end
end
return forbidden
"""


def needed_commands() -> list[str]:
    """On every topology."""
    scripts = "".join(path.read_text("utf-8") for path in Path(__file__).parent.rglob("*.lua"))
    return sorted({*_SENT, *re.findall(r"call(?:_with_all)?\(\s*'([A-Z]+)'", scripts)})


async def check_permissions(topology: Topology) -> None:
    commands = [*needed_commands(), *topology.commands]
    for primary in await topology.primaries():
        try:
            refused = {name for key in _KEYS for name in await forbidden(primary, commands, key)}
        except exceptions.NoPermissionError:
            refused = {"EVAL"}
        if refused:
            grants = " ".join(f"+{name.lower().replace(' ', '|')}" for name in sorted(refused))
            raise StoreUnavailable(
                f"Redis at {primary.name} forbids {', '.join(sorted(refused))}, which Driftline "
                f"needs on the keys driftline:*. Add to its user's ACL: ~driftline:* {grants}"
            )


async def forbidden(server: Server, commands: Iterable[str], key: str = "") -> list[str]:
    return [name.decode() for name in await server.send("EVAL", _FORBIDDEN, 0, key, *commands)]
