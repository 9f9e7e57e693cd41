"""Uvicorn's HTTP connection, with bounds on what a slow or silent client can make it hold.

Uvicorn times only the pause between requests. It would wait for the rest of a request for ever,
take headers of any size, and keep a reply that nobody reads.
"""

import asyncio
import logging
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app import limits
from app.api.errors import response_to
from app.errors import HeadersTooLarge, Overloaded, RequestTimeout, ServiceError

logger = logging.getLogger("driftline")

_MOST_PIPELINED = 128


class Unfinished:
    """The bytes of the requests that are still arriving, by connection."""

    def __init__(self) -> None:
        self._bytes: dict[Connection, int] = {}  # the longest silent first
        self.total = 0

    def add(self, connection: "Connection", nbytes: int) -> None:
        self._bytes[connection] = self._bytes.pop(connection, 0) + nbytes
        self.total += nbytes

    def remove(self, connection: "Connection") -> None:
        self.total -= self._bytes.pop(connection, 0)

    def surplus(self) -> "Connection | None":
        """The longest silent connection, if together they hold too much.

        The largest request is not counted, because an import may pass the limit by itself.
        """
        excess = self.total - limits.UNFINISHED_BYTES
        if excess > 0 and excess > max(self._bytes.values()):
            return next(iter(self._bytes))
        return None


class Connection(HttpToolsProtocol):
    unfinished: ClassVar = Unfinished()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._is_mid_request = self._is_mid_body = False
        self._header_bytes = 0  # all that has come since the last byte of a body
        self._deadline = 0.0
        self._read_timer: asyncio.TimerHandle | None = None
        self._write_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_idling()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_awaiting()
        self._stop_watching_reply()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._is_mid_request = True
        self._header_bytes += len(data)
        super().data_received(data)
        if self.transport.is_closing():
            return
        if self._is_mid_request:
            self._await_rest(len(data))
        elif self.cycle.response_complete:  # it was refused before its end
            self._start_idling()

    def on_message_begin(self) -> None:
        self._is_mid_request = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= _MOST_PIPELINED:
            self._refuse(Overloaded("Too many requests were sent without waiting for replies."))
        self._check_headers()
        if self.transport.is_closing():
            raise ConnectionAbortedError  # which stops the parser
        self._is_mid_body, self._header_bytes = True, 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_mid_request, self._is_mid_body, self._header_bytes = False, False, 0
        if self._read_timer:
            self._stop_awaiting()
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_reply(self.transport.get_write_buffer_size() + 1)

    def resume_writing(self) -> None:
        self._stop_watching_reply()
        super().resume_writing()

    def _start_idling(self) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def _await_rest(self, nbytes: int) -> None:
        """Extend the deadline in proportion to the bytes received, up to the initial timeout."""
        latest = self.loop.time() + limits.SILENT_SECONDS
        if self._read_timer:
            self._deadline = min(self._deadline + nbytes / limits.SLOWEST_BYTES_A_SECOND, latest)
        else:
            self._deadline, self._read_timer = latest, self.loop.call_at(latest, self._check_time)
        if self._is_mid_body and self.cycle.response_complete:  # the rest is thrown away
            self.unfinished.remove(self)
        else:
            self.unfinished.add(self, nbytes)
        if self._header_bytes > limits.HEADER_BYTES or len(self.headers or ()) > limits.HEADERS:
            self._refuse(_too_many_headers())
        while connection := self.unfinished.surplus():
            connection._refuse(
                Overloaded("Too many requests are arriving at once. Nothing was stored; retry.")
            )

    def _check_headers(self) -> None:
        size = 0
        if self._header_bytes > limits.HEADER_BYTES:  # but some of those may be the body's
            size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
        if size > limits.HEADER_BYTES or len(self.headers) > limits.HEADERS:
            self._refuse(_too_many_headers())

    def _check_time(self) -> None:
        if self.flow.read_paused or self._owes_earlier_reply():  # the delay is ours
            self._deadline = self.loop.time() + limits.SILENT_SECONDS
        if self._deadline > self.loop.time():
            self._read_timer = self.loop.call_at(self._deadline, self._check_time)
        else:
            self._refuse(
                RequestTimeout(
                    f"The request stopped for {limits.SILENT_SECONDS} seconds, or came at under "
                    f"{limits.SLOWEST_BYTES_A_SECOND:,} bytes a second. Nothing was stored."
                )
            )

    def _owes_earlier_reply(self) -> bool:
        if self._is_mid_body:
            return bool(self.pipeline)
        return self.cycle is not None and not self.cycle.response_complete

    def _refuse(self, error: ServiceError) -> None:
        """Close the connection. Send the error first, unless it would pass for another reply."""
        self._stop_awaiting()
        if self.transport.is_closing():
            return
        details = {"status": error.status, "client": self.client and self.client[0]}
        logger.warning("Closed a connection: %s", error, extra={"details": details})
        if not (self._owes_earlier_reply() or (self._is_mid_body and self.cycle.response_started)):
            reply = response_to(error)
            lines = [b"%s: %s\r\n" % pair for pair in reply.raw_headers]
            lines = [STATUS_LINE[error.status], *lines, b"connection: close\r\n\r\n"]
            self.transport.write(b"".join([*lines, reply.body]))
        self.transport.close()

    def _stop_awaiting(self) -> None:
        self.unfinished.remove(self)
        if self._read_timer:
            self._read_timer.cancel()
            self._read_timer = None

    def _watch_reply(self, unsent_before: int) -> None:
        if (unsent := self.transport.get_write_buffer_size()) < unsent_before:
            self._write_timer = self.loop.call_later(
                limits.UNREAD_SECONDS, self._watch_reply, unsent
            )
        else:
            self.transport.abort()

    def _stop_watching_reply(self) -> None:
        if self._write_timer:
            self._write_timer.cancel()
            self._write_timer = None


def _too_many_headers() -> HeadersTooLarge:
    return HeadersTooLarge(
        f"The limit is {limits.HEADERS} headers, and {limits.HEADER_BYTES:,} bytes with the URL."
    )
