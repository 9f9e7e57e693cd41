"""One request with its retries, written without I/O so that both clients can share it."""

import random
import re
from collections.abc import Generator
from itertools import count
from typing import Any, TypeAlias, TypeVar

import httpx

from driftline import proxies
from driftline.errors import DriftlineError
from driftline.frames import Roles

DEFAULT_URL = "http://127.0.0.1:8000"

Query: TypeAlias = dict[str, str | float]
Result = TypeVar("Result")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)

# An operation is a generator that yields a request to send, or a number of seconds to wait. The
# client sends back the response, or the exception that prevented one.
Steps: TypeAlias = Generator[httpx.Request | float, httpx.Response | Exception | None, Result]

_PASSING_STATUSES = (408, 502, 503, 504)
_LASTING_CODES = ("damaged_data", "newer_format")
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.2, 10.0


class Exchange:
    _http: httpx.Client | httpx.AsyncClient
    _retries: int
    _taught: dict[str, Roles]  # by model, from the last frame that it learned through this client

    def _json(
        self,
        method: str,
        path: str,
        body: str | bytes | None = None,
        *,
        repeatable: bool = True,
        extra_seconds: float = 0,
        **query: str | float,
    ) -> Steps[Any]:
        response = yield from self._response(method, path, body, repeatable, query, extra_seconds)
        return self._decoded(response)

    def _decoded(self, response: httpx.Response) -> Any:
        try:
            return None if response.status_code == httpx.codes.NO_CONTENT else response.json()
        except ValueError:
            raise self._unexpected(response.status_code) from None

    def _response(
        self,
        method: str,
        path: str,
        body: str | bytes | None,
        repeatable: bool,
        query: Query,
        extra_seconds: float = 0,
    ) -> Steps[httpx.Response]:
        """Send a request. Unless it is `repeatable`, retry only if it cannot have arrived.

        The reply may take `extra_seconds` longer than the client's timeout.
        """
        timeout = httpx.Timeout(self._http.timeout)
        if timeout.read is not None:
            timeout.read += extra_seconds
        for attempt in count():
            outcome = yield self._http.build_request(
                method, path, content=body, params=query, timeout=timeout
            )
            if isinstance(outcome, httpx.Response):
                if outcome.is_success:
                    return outcome
                error = self._refusal(outcome)
                is_passing = error.status in _PASSING_STATUSES and error.code not in _LASTING_CODES
                may_retry = repeatable and is_passing
            else:
                detail = f"No reply from {self._address()}{proxies.hint(self._address())}"
                error = DriftlineError("unreachable", f"{detail}: {outcome}")
                error.__cause__ = outcome
                may_retry = repeatable or isinstance(
                    outcome, httpx.ConnectError | httpx.ConnectTimeout
                )
            if not may_retry or attempt >= self._retries:
                break
            yield _pause(attempt, outcome)
        raise error

    def _refusal(self, response: httpx.Response) -> DriftlineError:
        try:
            reply = response.json()
            return DriftlineError(reply["code"], reply["detail"], response.status_code)
        except (ValueError, LookupError, TypeError):
            return self._unexpected(response.status_code)

    def _unexpected(self, status: int) -> DriftlineError:
        detail = f"{self._address()} gave a {status} that is not Driftline's."
        return DriftlineError("unexpected_reply", detail, status)

    def _address(self) -> httpx.URL:
        return self._http.base_url.copy_with(userinfo=b"")


def connect(
    client: type[Http], transport: type[Any], url: str, api_key: str | None, timeout: float
) -> Http:
    """Build an httpx client of the class `client`, after validating the URL and the key."""
    try:
        base = httpx.URL(url)
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host:
        raise DriftlineError("invalid_input", f"The server's URL must be like {DEFAULT_URL}.")
    headers = {"Content-Type": "application/json"}
    if api_key := (api_key or "").strip():
        if not re.fullmatch("[!-~]+", api_key):  # httpx's own error would quote it
            raise DriftlineError("invalid_input", "An API key is ASCII, without spaces.")
        headers["Authorization"] = f"Bearer {api_key}"
    # With a transport of our own, httpx reads no proxy from the environment.
    direct = transport() if proxies.is_this_machine(base.host) else None
    try:
        return client(base_url=base, timeout=timeout, headers=headers, transport=direct)
    except (ValueError, httpx.InvalidURL):
        raise proxies.unusable() from None
    except ImportError as error:
        raise proxies.explained(error) from None


def is_lost(error: Exception) -> bool:
    """Return whether the error means that a request got no reply."""
    return isinstance(error, httpx.RequestError) or proxies.is_socks_failure(error)


def _pause(attempt: int, outcome: object) -> float:
    asked = outcome.headers.get("Retry-After", "") if isinstance(outcome, httpx.Response) else ""
    seconds = max(
        _FIRST_PAUSE_SECONDS * 2.0 ** min(attempt, 9), int(asked) if asked.isdecimal() else 0
    )
    # Add jitter, or all clients would retry at the same moment.
    return min(seconds, _LONGEST_PAUSE_SECONDS) * random.uniform(1, 1.5)
