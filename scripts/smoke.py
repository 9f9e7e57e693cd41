"""Check that a running Driftline learns. It needs nothing but Python 3.

    python3 scripts/smoke.py [URL]

It creates a model of its own, deletes it afterwards, and touches no other. If the server has keys,
put an admin key in the variable DRIFTLINE_API_KEY.
"""

from __future__ import annotations

import json
import os
import re
import sys
import urllib.error
import urllib.request
import uuid
from typing import Any


def call(url: str, method: str = "GET", body: Any = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    if key := os.environ.get("DRIFTLINE_API_KEY", "").strip():
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    # A proxy would see the key, and would take a loopback address for its own.
    is_local = re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", request.host)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if is_local else None))
    try:
        with opener.open(request, timeout=30) as response:
            return json.loads(response.read() or "null")
    except urllib.error.HTTPError as error:
        sys.exit(f"FAILED: {method} {url} gave {error.code}: {error.read()[:300]!r}")
    except (OSError, ValueError) as error:
        sys.exit(f"FAILED: {method} {url}: {error}")


def expect(claim: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"FAILED: {claim}: found {found!r}, expected {expected!r}")
    print(f"ok: {claim}")


def check_learning(url: str, model: str) -> None:
    def post(route: str, **body: object) -> Any:
        return call(url + route, "POST", {"model": model, **body})

    label = {"id": post("/predict", text="cheap watches")["id"], "label": "spam"}
    expect("a label is learned", post("/feedback", **label)["status"], "learned")
    expect("a resend is recognised", post("/feedback", **label)["status"], "duplicate")
    post("/feedback/batch", items=[{"text": "lunch today", "label": "ham"}] * 9)
    # Many connections, to reach every worker.
    answers = {post("/predict", text="cheap", remember=False)["prediction"] for _ in range(20)}
    expect("every prediction sees the label", answers, {"spam"})
    stats = call(f"{url}/stats/{model}")
    expect("stats count labels and weights", (stats["labels"], stats["nonzero_weights"]), (10, 4))


def main(url: str = "http://127.0.0.1:8000") -> None:
    url, model = url.rstrip("/"), f"smoke-{uuid.uuid4().hex}"
    expect("the service is ready", call(f"{url}/health/ready"), {"status": "ok"})
    spec = {"learner": {"kind": "salc"}, "classes": ["ham", "spam"]}
    call(f"{url}/models/{model}", "PUT", spec)
    try:
        check_learning(url, model)
    finally:
        call(f"{url}/models/{model}", "DELETE")


if __name__ == "__main__":
    if len(sys.argv) > 2 or not all(url.startswith("http") for url in sys.argv[1:]):
        sys.exit(__doc__)
    main(*sys.argv[1:])
