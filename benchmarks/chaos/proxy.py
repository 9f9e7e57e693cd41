"""A loopback proxy to a Redis, which can swallow a reply or lead to another."""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self


@dataclass
class Trap:
    command: bytes
    reply: bytes
    left: int
    before_hanging_up: Callable[[], None]


class Proxy:
    def __init__(self, redis_port: int) -> None:
        self.redis_port = redis_port  # of new connections, as with a name in the DNS
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self._trap: Trap | None = None

    def __enter__(self) -> Self:
        _in_thread(self._accept)
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut_after(
        self,
        pattern: bytes,
        commands: int = 1,
        *,
        reply: bytes = b"",
        before_hanging_up: Callable[[], None] = lambda: None,
    ) -> Trap:
        """Let Redis run the next commands that match, and hang up in place of such a reply."""
        self._trap = Trap(pattern, reply, commands, before_hanging_up)
        return self._trap

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                _in_thread(self._serve, self._listener.accept()[0])

    def _serve(self, server: socket.socket) -> None:
        touched: list[Trap] = []

        def forward_commands(redis: socket.socket) -> None:
            with suppress(OSError):
                while data := server.recv(1 << 16):
                    if (trap := self._trap) and trap.left and re.search(trap.command, data):
                        touched[:] = [trap]
                    redis.sendall(data)
                redis.shutdown(socket.SHUT_RDWR)

        with server, suppress(OSError):
            with (
                suppress(OSError),
                socket.create_connection(("127.0.0.1", self.redis_port)) as redis,
            ):
                _in_thread(forward_commands, redis)
                while data := redis.recv(1 << 16):
                    if touched and self._springs(touched.pop(), data):
                        break
                    server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def _springs(self, trap: Trap, reply: bytes) -> bool:
        with self._lock:
            if not (trap.left and reply.startswith(trap.reply)):
                return False
            trap.before_hanging_up()
            trap.left -= 1
            return True


def _in_thread(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
