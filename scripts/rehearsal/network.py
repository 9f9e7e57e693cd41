"""As the Compose network: hosts on a bridge, and Docker's DNS. It has no way out."""

import socket
import struct
import subprocess
import threading
from pathlib import Path
from typing import NamedTuple

_HEADER_BYTES = 12
_SUBNET = "192.0.2"


class Host(NamedTuple):
    address: str
    enter: tuple[str, ...]  # what goes before a command that is to run there


GATEWAY = Host(f"{_SUBNET}.1", ())  # this process's own host, and the proxy's


class Network:
    """For a process that has a network namespace to itself."""

    def __init__(self, folder: Path) -> None:
        self.api_hosts: list[Host] = []  # what the name `api` resolves to
        self._folder = folder
        self._numbers = iter(range(2, 255))
        _configure(GATEWAY, "link add bridge0 type bridge")
        _connect(GATEWAY, "bridge0")
        threading.Thread(target=self._serve_names, daemon=True).start()

    def add_host(self) -> Host:
        number = next(self._numbers)
        namespace = self._folder / f"host{number}"
        namespace.touch()
        subprocess.run(["unshare", f"--net={namespace}", "true"], check=True)
        host = Host(f"{_SUBNET}.{number}", ("nsenter", f"--net={namespace}"))
        _configure(GATEWAY, f"link add veth{number} type veth peer name eth0 netns {namespace}")
        _configure(GATEWAY, f"link set veth{number} master bridge0 up")
        _connect(host, "eth0")
        return host

    def _serve_names(self) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as resolver:
            resolver.bind(("127.0.0.11", 53))
            while True:
                query, client = resolver.recvfrom(512)
                resolver.sendto(self._answer(query), client)

    def _answer(self, query: bytes) -> bytes:
        addresses = [socket.inet_aton(host.address) for host in self.api_hosts]
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
        record = struct.pack("!3HIH", 0xC000 + _HEADER_BYTES, 1, 1, 1, 4)
        answers = b"".join(record + address for address in addresses)
        return header + query[_HEADER_BYTES:] + answers


def _connect(host: Host, device: str) -> None:
    _configure(host, f"address add {host.address}/24 dev {device}")
    _configure(host, f"link set {device} up")
    _configure(host, "link set lo up")


def _configure(host: Host, command: str) -> None:
    subprocess.run([*host.enter, "ip", *command.split()], check=True)
