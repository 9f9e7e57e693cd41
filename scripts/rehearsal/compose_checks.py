"""The three services together, as `docker compose up` leaves them."""

import json
import re
import subprocess
import time
from contextlib import ExitStack

import httpx

from scripts import smoke
from scripts.rehearsal import PROJECT
from scripts.rehearsal.network import Network
from scripts.rehearsal.proxy_checks import FAIL_TIMEOUT
from scripts.rehearsal.services import Api, Container, Proxy, Redis
from scripts.smoke import call, expect

URL = Proxy.URL


def check(container: Container, proxy: Proxy, redis: Redis, network: Network) -> None:
    # The image has no other place for new kernels, so here we would see any.
    container = container.with_variables({"XDG_CACHE_HOME": "/tmp/cache"})
    api, *more = (Api(container, network.add_host()) for _ in range(3))
    network.api_hosts = [api.host]
    with api, proxy:
        expect("the API passes its health check", api.is_healthy(), True)
        _check_readme(container)
        _check_pages()
        _check_scaling(more, network)
        _check_crash(api, redis)
    (kernels,) = container.root.glob("tmp/cache/driftline/kernels-*")
    expect("nothing was compiled at run time", list(kernels.iterdir()), [])


def _check_readme(container: Container) -> None:
    def blocks(language: str) -> list[str]:
        return re.findall(rf"```{language}\n(.*?)```", (PROJECT / "README.md").read_text(), re.S)

    commands = [line for line in "".join(blocks("sh")).splitlines() if line.startswith("curl ")]
    replies = [subprocess.check_output(f"{line} --fail -sS", shell=True) for line in commands]
    _, _, prediction, feedback, stats = (json.loads(r, parse_float=_as_shown) for r in replies)
    expect("the README's prediction is as shown", prediction, json.loads(blocks("json")[0]))
    expect("its labels are learned", (feedback["was_correct"], stats["labels"]), (True, 2))
    printed = container.run("python", "-c", blocks("python")[0])
    expect("its Python example runs", float(printed), 2 / 3)


def _as_shown(number: str) -> float:
    return round(float(number), 4)


def _check_pages() -> None:
    pages = {httpx.get(f"{URL}/{page}").status_code for page in ("", "docs", "static/main.js")}
    expect("the dashboard is served", pages, {200})
    rebound = {"Host": "example.org"}
    replies = [httpx.request(m, f"{URL}/models/spam", headers=rebound) for m in ("GET", "DELETE")]
    expect("the API sees the name that was asked for", {r.status_code for r in replies}, {403})


def _check_scaling(more: list[Api], network: Network) -> None:
    """As `--scale api=3` after a start with one, and then the loss of two."""
    with ExitStack() as running:
        network.api_hosts += [running.enter_context(api).host for api in more]
        deadline = time.monotonic() + 30
        while not all(served := ['"PATCH"' in api.log.read_text() for api in more]):
            call(f"{URL}/models/spam", "PATCH", {})
            if time.monotonic() > deadline:
                break
        expect("the proxy finds the new containers", served, [True, True])
        smoke.main(URL)
    smoke.main(URL)


def _check_crash(api: Api, redis: Redis) -> None:
    call(f"{URL}/feedback", "POST", {"model": "spam", "text": "cheap watches", "label": "spam"})
    before = call(f"{URL}/models/spam/weights")
    redis.kill()
    expect("the health check fails without Redis", api.is_healthy(), False)
    api.kill()
    expect("the proxy alone answers 503", httpx.put(f"{URL}/models/other").status_code, 503)
    redis.start()
    api.start()
    time.sleep(FAIL_TIMEOUT + 1)
    expect("a model outlives kill -9 of both", call(f"{URL}/models/spam/weights"), before)
