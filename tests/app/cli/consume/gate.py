"""A proxy to a test's own server, which can keep a reply back or refuse requests."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Gate(ThreadingHTTPServer):
    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.target = httpx.Client(base_url=target, trust_env=False, timeout=60)
        self.stops_at = lambda items: False
        self.has_stopped, self.opened = threading.Event(), threading.Event()
        self.refusals = []  # a status and a code for each of the next batches
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def close(self):
        self.opened.set()
        self.shutdown()
        self.server_close()
        self.target.close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        gate, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        items = json.loads(body)["items"]
        if items and gate.refusals:
            status, code = gate.refusals.pop(0)
            reply = httpx.Response(status, json={"code": code, "detail": f"It is {code}."})
        else:
            headers = {"Content-Type": "application/json"}
            reply = gate.target.post(self.path, content=body, headers=headers)
        if items and reply.is_success and gate.stops_at(items):
            gate.has_stopped.set()
            gate.opened.wait()
        with suppress(ConnectionError):  # the consumer was killed
            self.send_response(reply.status_code)
            self.send_header("Content-Length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)

    def log_message(self, *_):
        pass
