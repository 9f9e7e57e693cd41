"""A loopback proxy to a test's own Redis, which can lose the reply to a script."""

import asyncio
from contextlib import asynccontextmanager


class Proxy:
    def __init__(self, port):
        self._port = port
        self._connections = []
        self.replies_to_lose = 0
        self.on_loss = lambda: None

    async def _connect(self, client_reader, client_writer):
        self._connections.append(asyncio.current_task())
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", self._port)
        runs_script = False

        async def pump(reader, writer, *, is_reply):
            nonlocal runs_script
            while data := await reader.read(1 << 16):
                if not is_reply and data.startswith(b"*"):
                    runs_script = b"EVAL" in data
                if is_reply and runs_script and self.replies_to_lose:
                    self.replies_to_lose -= 1
                    self.on_loss()
                    break
                writer.write(data)
            writer.close()

        await asyncio.gather(
            pump(client_reader, server_writer, is_reply=False),
            pump(server_reader, client_writer, is_reply=True),
        )

    @asynccontextmanager
    async def listening(self):
        async with await asyncio.start_server(self._connect, "127.0.0.1", 0) as server:
            yield f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await asyncio.gather(*self._connections)
