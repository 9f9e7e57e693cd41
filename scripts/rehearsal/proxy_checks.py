"""What deploy/nginx.conf must do, whatever is behind it."""

import resource
import socket
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx

from benchmarks.processes import Process
from scripts.rehearsal import crashing_api
from scripts.rehearsal.network import Host, Network
from scripts.rehearsal.services import Proxy, is_listening
from scripts.smoke import expect

CHANGES = ("POST", "PUT", "PATCH", "DELETE")
FAIL_TIMEOUT = 2  # seconds for which the proxy leaves a failed container alone


class CrashingApi(Process):
    def __init__(self, folder: Path, host: Host) -> None:
        self.host = host
        command = [*host.enter, sys.executable, "-P", crashing_api.__file__]
        super().__init__(folder / host.address, command, {})

    def is_ready(self) -> bool:
        return is_listening(self.host, 8000)


def check(proxy: Proxy, network: Network) -> None:
    with (
        CrashingApi(proxy.folder, network.add_host()) as first,
        CrashingApi(proxy.folder, network.add_host()) as second,
    ):
        network.api_hosts = [first.host, second.host]
        _check_repeats(proxy, first, second)
        network.api_hosts = [first.host, network.add_host()]
        with proxy:
            _check_failover()
            _check_many_connections()


def _check_repeats(proxy: Proxy, *apis: CrashingApi) -> None:
    refusals = set()
    for method in ("GET", *CHANGES):
        with proxy:  # a new one, which trusts both
            reply = httpx.request(method, f"{Proxy.URL}/crash")
        refusals.add((reply.status_code, reply.json()["code"], reply.headers["Retry-After"]))
    arrived = [method for api in apis for method in api.log.read_text().split()]
    expect(
        "the proxy repeats a read, and no change", sorted(arrived), sorted(["GET"] * 2 + [*CHANGES])
    )
    expect("it then answers as the API would", refusals, {(503, "unavailable", "1")})


def _check_failover() -> None:
    """Long enough for the proxy to try the absent container again."""
    statuses, deadline = set(), time.monotonic() + FAIL_TIMEOUT + 2
    with httpx.Client() as http:
        while time.monotonic() < deadline:
            statuses.add(http.delete(Proxy.URL).status_code)
            statuses.add(http.put(Proxy.URL, content=bytes(100_000)).status_code)
            time.sleep(0.1)
    expect("a change that one container refuses goes to another", statuses, {204})


def _check_many_connections() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with ExitStack() as held:
        for _ in range(2000):
            connection = held.enter_context(socket.create_connection(("127.0.0.1", 8000), 30))
            connection.send(b"GET")  # or the proxy would count it as idle, and close it for room
        status = httpx.get(Proxy.URL, timeout=30).status_code
    expect("the proxy serves beside 2,000 open connections", status, 204)
