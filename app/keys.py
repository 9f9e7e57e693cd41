"""API keys and their scopes. No message here may quote a key."""

import hashlib
import hmac
import re
from enum import StrEnum

from app.errors import InvalidInput

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]+")  # what a bearer token may hold (RFC 6750)


class Scope(StrEnum):
    PREDICT = "predict"
    FEEDBACK = "feedback"
    READ = "read"
    ADMIN = "admin"  # includes the others


class Keys:
    """
    >>> keys = Keys("k1:predict+feedback, k2:admin")
    >>> sorted(map(str, keys.scopes_of(b"k1"))), len(keys.scopes_of(b"k2")), keys.scopes_of(b"k3")
    (['feedback', 'predict'], 4, set())
    """

    def __init__(self, listed: str) -> None:
        entries = re.split(r"[,\s]+", listed.strip(", \t\r\n")) if listed else []
        self._keys = [_parse(entry, number) for number, entry in enumerate(entries, 1)]

    def __bool__(self) -> bool:
        return bool(self._keys)

    def scopes_of(self, key: bytes) -> set[Scope]:
        """Digests are compared, and all of them, so the time tells nothing of any key."""
        digest = _digest(key)
        return {
            scope
            for known, scopes in self._keys
            if hmac.compare_digest(known, digest)
            for scope in scopes
        }


def _parse(entry: str, number: int) -> tuple[bytes, set[Scope]]:
    # Scopes are required, or a slip such as "secret:read,feedback" would make "feedback" a key.
    key, _, listed = entry.partition(":")
    names = set(listed.split("+"))
    if not _TOKEN.fullmatch(key) or not names <= set(Scope):
        raise InvalidInput(
            f"Entry {number} of DRIFTLINE_API_KEYS must be like KEY:admin or KEY:predict+feedback. "
            f"A key has letters, digits and . _ ~ + / = -, and the scopes are {', '.join(Scope)}."
        )
    return _digest(key.encode()), set(Scope) if Scope.ADMIN in names else set(map(Scope, names))


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
