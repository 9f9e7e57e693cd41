"""The environment's proxy settings, against proxies that these tests start."""

import asyncio
import os
import socket
import socketserver
import sys
import threading

import pytest

from driftline import AsyncClient, Client, DriftlineError
from tests.support.command import assert_fails, driftline

REMOTE = "http://driftline.invalid"  # only ever named to a proxy
REPLY = b'HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{"models": [], "next": null}'


class Answer(socketserver.BaseRequestHandler):
    """As a proxy, for HTTP or SOCKS 5, and as the server behind it."""

    def handle(self):
        data = self.request.recv(4096)
        if data.startswith(b"\5") and self.server.speaks_socks:
            for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                self.request.sendall(reply)
                data = self.request.recv(4096)
        self.server.requests.append(data)
        self.request.sendall(REPLY)


@pytest.fixture
def proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with socketserver.TCPServer(("127.0.0.1", 0), Answer) as server:
        server.requests, server.speaks_socks = [], True
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def blocking(url):
    with Client(url, api_key="key", retries=0) as client:
        return client.list_models()


def awaiting(url):
    async def run():
        async with AsyncClient(url, api_key="key", retries=0) as client:
            return await client.list_models()

    return asyncio.run(run())


@pytest.fixture(params=[blocking, awaiting])
def list_models(request):
    return request.param


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks4"])
@pytest.mark.parametrize("host", ["127.0.0.1", "LOCALHOST", "127.1"])
def test_loopback_passes_by_any_proxy(proxy, monkeypatch, list_models, scheme, host):
    """The mock is the server here, and the proxy takes no connection."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for name in ("HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}")
        assert list_models(f"http://{host}:{proxy.server_address[1]}") == []
    assert proxy.requests[0].startswith(b"GET /models")


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
def test_another_machine_is_reached_through_the_proxy(proxy, monkeypatch, list_models, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{proxy.address}")
    assert list_models(REMOTE) == []
    assert b"Host: driftline.invalid" in proxy.requests[0]


@pytest.mark.parametrize("setting", ["socks4://me:secret@{}", "socks://{}", "http://{}secret"])
def test_an_unusable_setting_is_named_and_not_quoted(proxy, monkeypatch, list_models, setting):
    monkeypatch.setenv("ALL_PROXY", setting.format(proxy.address))
    with pytest.raises(DriftlineError, match=r"socks5://.*ALL_PROXY") as raised:
        list_models(REMOTE)
    assert "secret" not in str(raised.value)


def test_socks_without_its_package_names_the_extra(proxy, monkeypatch, list_models):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", f"socks5://me:secret@{proxy.address}")
    with pytest.raises(DriftlineError, match=r"httpx\[socks\].*ALL_PROXY") as raised:
        list_models(REMOTE)
    assert "secret" not in str(raised.value)
    assert list_models(f"http://{proxy.address}") == []  # this machine needs no proxy


def test_a_proxy_that_does_not_speak_socks_is_our_error(proxy):
    """In a process of its own, since httpx leaves this socket to the collector."""
    proxy.speaks_socks = False
    result = driftline("models", "--url", REMOTE, ALL_PROXY=f"socks5://{proxy.address}")
    assert_fails(result, "No reply", "a proxy is set")


def test_the_commands_do_the_same(proxy, sqlite_server):
    setting = {"HTTP_PROXY": f"http://{proxy.address}", "DRIFTLINE_API_KEY": "key"}
    assert driftline("models", "--url", sqlite_server.url, **setting).returncode == 0
    assert proxy.requests == []
    unusable = driftline("models", "--url", REMOTE, ALL_PROXY=f"socks4://{proxy.address}")
    assert_fails(unusable, "proxy settings")
