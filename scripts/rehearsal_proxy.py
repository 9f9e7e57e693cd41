"""The Compose file's proxy as a plain process, and a stand-in for Docker's DNS, on loopback."""

import os
import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path
from socketserver import DatagramRequestHandler, UDPServer
from typing import Self

import httpx

from benchmarks.processes import Process, free_port

_HEADER_BYTES = 12
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Resolver(UDPServer):
    """Answers every question with the addresses that it has been given."""

    def __init__(self) -> None:
        self.addresses = addresses = list[str]()

        class Handler(DatagramRequestHandler):
            def handle(self) -> None:
                query = self.rfile.read()
                header = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
                record = struct.pack("!3HIH", 0xC000 + _HEADER_BYTES, 1, 1, 1, 4)
                answers = b"".join(record + socket.inet_aton(address) for address in addresses)
                self.wfile.write(header + query[_HEADER_BYTES:] + answers)

        super().__init__(("127.0.0.1", 0), Handler)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class Proxy(Process):
    def __init__(self, folder: Path, configuration: str, resolver: Resolver, api_port: int) -> None:
        port, file = free_port(), folder / "nginx.conf"
        self.url = f"http://127.0.0.1:{port}"
        ours = {
            "127.0.0.11": f"127.0.0.1:{resolver.server_address[1]}",
            "api:8000": f"api:{api_port}",
            "listen 8000": f"listen 127.0.0.1:{port}",
            "http {": "http {" + "".join(f"{kind}_temp_path {kind};" for kind in _TEMPORARY),
        }
        for theirs, own in ours.items():
            configuration = configuration.replace(theirs, own)
        command = [os.environ.get("NGINX_PROGRAM", "nginx"), "-p", str(folder), "-c", str(file)]
        user = "user root;" if os.geteuid() == 0 else ""  # its default may not exist here
        options = ["-e", "stderr", "-g", f"daemon off; pid nginx.pid; {user}"]
        super().__init__(folder, command + options, {})
        file.write_text(configuration)

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health/ready").is_success
        return False
