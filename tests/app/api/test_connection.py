"""Slow and silent clients, on real sockets to a server in this process."""

import asyncio
import json
import socket

import pytest
import uvicorn
from starlette.responses import Response

from app import limits
from app.api.connection import Connection
from app.cli.server import UVICORN_OPTIONS

pytestmark = pytest.mark.anyio

GET = b"GET / HTTP/1.1\r\n\r\n"


def post(length, path=b"/"):
    return b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (path, length)


async def app(scope, receive, send):
    while scope["path"] != "/refuse" and (await receive()).get("more_body"):
        pass
    if scope["path"] == "/slow":
        await asyncio.sleep(5 * limits.SILENT_SECONDS)
    await Response(bytes(32 << 20) if scope["path"] == "/large" else b"ok")(scope, receive, send)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@pytest.fixture
async def served():
    options = UVICORN_OPTIONS | {"lifespan": "off", "log_config": None}
    server = uvicorn.Server(uvicorn.Config(app, **options))
    server.address = (listener := socket.create_server(("127.0.0.1", 0))).getsockname()
    serving = asyncio.create_task(server.serve([listener]))
    await until(lambda: server.started)
    yield server
    server.should_exit = True
    await serving
    assert Connection.unfinished.total == 0


@pytest.fixture
async def send(served):
    writers = []

    async def on_a_new_connection(data):
        reader, writer = await asyncio.open_connection(*served.address)
        writers.append(writer)
        writer.write(data)
        return reader, writer

    yield on_a_new_connection
    for writer in writers:
        writer.transport.abort()


@pytest.fixture
def _impatient(monkeypatch):
    monkeypatch.setattr(limits, "SILENT_SECONDS", 0.05)


async def refusal(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(await reader.readuntil(b"}"))["code"]


@pytest.mark.usefixtures("_impatient")
@pytest.mark.parametrize(
    "start",
    [
        b"\r\n",
        b"POST /pre",
        b"POST / HTTP/1.1\r\nHost: a",
        post(10**6) + bytes(5000),
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n",
    ],
    ids=["blank line", "url", "headers", "body", "chunks"],
)
async def test_a_half_sent_request_times_out(send, start):
    reader, _ = await send(start)
    assert await refusal(reader) == (408, "request_timeout")


@pytest.mark.usefixtures("_impatient")
async def test_a_trickle_times_out(send, caplog):
    _, writer = await send(post(10**6))
    while "The request stopped" not in caplog.text:
        writer.write(b"x")
        await asyncio.sleep(0.01)


@pytest.mark.usefixtures("_impatient")
async def test_a_slow_reply_is_not_held_against_the_next_request(send):
    reader, _ = await send(b"GET /slow HTTP/1.1\r\n\r\nGET /")
    assert (await reader.readuntil(b"ok")).startswith(b"HTTP/1.1 200")
    assert await refusal(reader) == (408, "request_timeout")


@pytest.mark.usefixtures("_impatient")
async def test_a_request_that_was_refused_early_gets_no_second_reply(send):
    reader, _ = await send(post(9, b"/refuse"))
    assert (await reader.read()).count(b"HTTP/1.1") == 1


async def test_an_idle_connection_is_closed(served, send):
    reader, writer = await send(post(1, b"/refuse"))
    await reader.readuntil(b"ok")
    (connection,) = served.server_state.connections
    connection.timeout_keep_alive = served.config.timeout_keep_alive = 0.05
    writer.write(b"x")
    unused, _ = await send(b"")
    assert await reader.read() == await unused.read() == b""


@pytest.mark.parametrize(
    "start",
    [
        b"GET /" + b"a" * 70_000,
        b"GET / HTTP/1.1\r\nA: " + b"a" * 70_000,
        b"GET / HTTP/1.1\r\nA: " + b"a" * 70_000 + b"\r\n\r\n",
        b"GET / HTTP/1.1\r\n" + b"A: a\r\n" * 101 + b"\r\n",
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n" + b"A: a\r\n" * 101,
    ],
    ids=["url", "endless header", "long header", "many headers", "trailers"],
)
async def test_headers_have_a_limit(send, start):
    reader, _ = await send(start)
    assert await refusal(reader) == (431, "too_large")


async def test_past_the_total_the_longest_silent_request_goes(send, monkeypatch):
    monkeypatch.setattr(limits, "UNFINISHED_BYTES", 25_000)
    start = post(10_001) + bytes(10_000)

    async def half_send(data):
        before = Connection.unfinished.total
        streams = await send(data)
        await until(lambda: Connection.unfinished.total == before + len(data))
        return streams

    first, second = await half_send(start), await half_send(start)
    largest = await half_send(post(10**6 + 1) + bytes(10**6))
    last = await send(start)
    assert await refusal(first[0]) == (503, "overloaded")
    for reader, writer in (second, largest, last):
        writer.write(b"x")
        assert (await reader.readuntil(b"ok")).startswith(b"HTTP/1.1 200")


async def test_requests_can_be_pipelined_but_not_without_end(send):
    reader, _ = await send(GET * 100 + b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n")
    assert (await reader.read()).count(b"200 OK") == 101
    reader, _ = await send(GET * 200)
    assert await reader.read() == b""


async def test_a_reply_that_nobody_reads_is_dropped(served, send, monkeypatch):
    monkeypatch.setattr(limits, "UNREAD_SECONDS", 0.05)
    reader, _ = await send(b"GET /large HTTP/1.1\r\n\r\n")
    await reader.readuntil(b"200 OK")
    await until(lambda: not served.server_state.connections)
