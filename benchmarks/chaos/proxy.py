"""A loopback proxy between one server and its Redis, which can swallow a reply."""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self


class Proxy:
    def __init__(self, redis_port: int) -> None:
        self._redis_port = redis_port
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self._traps: list[tuple[bytes, threading.Event]] = []

    def __enter__(self) -> Self:
        _in_thread(self._accept)
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut_after(self, pattern: bytes, commands: int = 1) -> threading.Event:
        """Let Redis run the next commands that match the pattern, and hang up without a reply."""
        last = threading.Event()
        self._traps = [(pattern, last), *[(pattern, threading.Event())] * (commands - 1)]
        return last

    def disarm(self) -> None:
        self._traps = []

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                _in_thread(self._serve, self._listener.accept()[0])

    def _serve(self, server: socket.socket) -> None:
        sprung: list[threading.Event] = []

        def forward_commands(redis: socket.socket) -> None:
            with suppress(OSError):
                while data := server.recv(1 << 16):
                    with self._lock:
                        if (traps := self._traps) and re.search(traps[0][0], data):
                            sprung.append(traps.pop()[1])
                    redis.sendall(data)
                redis.shutdown(socket.SHUT_RDWR)

        with server, suppress(OSError):
            with socket.create_connection(("127.0.0.1", self._redis_port)) as redis:
                _in_thread(forward_commands, redis)
                while (data := redis.recv(1 << 16)) and not sprung:
                    server.sendall(data)
            for event in sprung:
                event.set()
            server.shutdown(socket.SHUT_RDWR)


def _in_thread(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
