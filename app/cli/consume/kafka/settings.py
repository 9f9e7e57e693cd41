"""librdkafka's settings: our defaults, the user's file, and what the guarantees rest on."""

from pathlib import Path
from typing import Any

from app.cli.output import CommandError

Settings = dict[str, Any]

_DEFAULTS = {
    "client.id": "driftline",
    "log_level": 0,  # its errors reach us through a callback
    "fetch.wait.max.ms": 100,  # a question about the lag waits behind a fetch
    "fetch.queue.backoff.ms": 10,  # or a consumer that is behind would idle for a second
    "message.max.bytes": 2_000_000,
    "partitioner": "murmur2_random",  # as Java's producers place a key
}
_FIXED = {
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
    "enable.idempotence": True,
    "enable.partition.eof": True,
    "isolation.level": "read_committed",
}


def read_settings(brokers: str, group: str, takeover_seconds: float, file: Path | None) -> Settings:
    fixed = _FIXED | {"bootstrap.servers": brokers, "group.id": group}
    own = _read(file) if file else {}
    if taken := own.keys() & {*fixed, "transactional.id"}:
        raise CommandError(f"Driftline sets '{min(taken)}' itself. Remove it from {file}.")
    session = round(1000 * takeover_seconds)
    liveness = {
        "session.timeout.ms": session,
        "heartbeat.interval.ms": session // 10,
        "max.poll.interval.ms": max(session, 300_000),
    }
    if own.get("group.protocol") == "consumer":  # under which the broker sets these
        liveness = {}
    return _DEFAULTS | liveness | own | fixed


def _read(file: Path) -> Settings:
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CommandError(f"{file} is not text in UTF-8.") from None
    settings = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            name, equals, value = line.partition("=")
            if not equals or len(name.split()) != 1:  # the line may hold a password
                raise CommandError(f"Line {number} of {file} is not of the form name=value.")
            settings[name.strip()] = value.strip()
    return settings
