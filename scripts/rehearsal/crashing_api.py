"""An API that takes a request for /crash, prints its method, and dies before it can answer."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def respond(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/crash":
            print(self.command, flush=True)
        else:
            self.send_response_only(204)
            self.end_headers()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815


if __name__ == "__main__":
    ThreadingHTTPServer(("", 8000), Handler).serve_forever()
