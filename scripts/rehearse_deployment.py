"""Rehearse `docker compose up` where no Docker engine runs.

It runs the Dockerfile's own commands in a clean folder, starts the services as plain processes with
the Compose file's settings, and checks them. Only paths, ports and addresses differ, and this
machine's Python, Redis and nginx (1.27.3 or later; NGINX_PROGRAM can name it) stand in for the
base images.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from benchmarks.processes import Process, RedisServer, clean_environment, free_port
from scripts import smoke, wheel_check
from scripts.rehearsal_proxy import Proxy, Resolver

PROJECT = Path(__file__).parents[1]
IMAGE_ROOT = "/opt/driftline"


class Image:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root
        self.environment = clean_environment()
        self.environment["PATH"] = f"{sys.base_prefix}/bin:{os.environ['PATH']}"
        self.user: int | None = None
        self.command: list[str] = []
        self.health_check = ""

    def relocated(self, text: str) -> str:
        return text.replace(IMAGE_ROOT, str(self.root))

    def build(self) -> None:
        dockerfile = self.relocated((PROJECT / "Dockerfile").read_text()).replace("\\\n", "")
        for line in dockerfile.splitlines():
            if line and not line.startswith("#"):
                print(" ".join(line.split()), flush=True)
                self._follow(*line.split(maxsplit=1))

    def _follow(self, instruction: str, argument: str) -> None:
        match instruction:
            case "ENV":
                for assignment in argument.replace("$PATH", self.environment["PATH"]).split():
                    name, _, value = assignment.partition("=")
                    self.environment[name] = value
            case "WORKDIR":
                self.folder = Path(argument)
                self.folder.mkdir(parents=True)
            case "COPY":
                *sources, target = argument.split()
                subprocess.run(
                    ["cp", "-R", *sources, self.folder / target], cwd=PROJECT, check=True
                )
            case "RUN":
                # Only root can give files away.
                script = argument if os.geteuid() == 0 else f"chown() {{ :; }}; {argument}"
                subprocess.run(
                    script, shell=True, cwd=self.folder, env=self.environment, check=True
                )
            case "USER":
                self.user = int(argument.partition(":")[0]) if _can_change_user() else None
            case "HEALTHCHECK":
                self.health_check = argument.partition("CMD")[2]
            case "CMD":
                self.command = json.loads(argument)
            case "FROM" | "EXPOSE":
                pass
            case _:
                raise NotImplementedError(f"{instruction} cannot be rehearsed")


class Api(Process):
    def __init__(
        self, image: Image, service: dict[str, Any], redis: RedisServer, host: str, port: int
    ) -> None:
        for volume in service["volumes"]:
            shutil.copy(volume["source"], image.relocated(volume["target"]))
        environment = image.environment | {
            name: image.relocated(value).replace("redis://redis:6379", redis.url)
            for name, value in service["environment"].items()
        }
        environment |= {"DRIFTLINE_HOST": host, "DRIFTLINE_PORT": str(port)}
        super().__init__(image.folder, image.command, environment, user=image.user)
        self.host = host
        self.log = self.folder / f"{host}.log"
        self._health_check = image.health_check.replace("127.0.0.1", host)

    def is_ready(self) -> bool:
        return _succeeds(self._health_check, env=self._environment, cwd=self.folder)


def _can_change_user() -> bool:
    """That takes root, and a Python that other users can reach."""
    python = Path(sys.base_prefix)
    return os.geteuid() == 0 and all(p.stat().st_mode & 0o001 for p in (python, *python.parents))


def _succeeds(script: str, **options: Any) -> bool:
    return subprocess.run(script, shell=True, capture_output=True, **options).returncode == 0


def compose_services() -> Any:
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    keyless = os.environ | {"DRIFTLINE_API_KEYS": ""}  # whatever this shell or its .env has
    config = subprocess.check_output(
        [*compose, "config", "--format", "json"], cwd=PROJECT, env=keyless
    )
    return json.loads(config)["services"]


def check_scaling(url: str, apis: list[Api], resolver: Resolver, running: ExitStack) -> None:
    """As `--scale api=3` after a start with one, and then the loss of two."""
    for api in apis[1:]:
        resolver.addresses.append(running.enter_context(api).host)
    deadline = time.monotonic() + 30
    while not all(served := ['"PATCH"' in api.log.read_text() for api in apis]):
        smoke.call(f"{url}/models/spam", "PATCH", {})
        if time.monotonic() > deadline:
            break
    smoke.expect("the proxy finds all three", served, [True] * 3)
    smoke.main(url)
    pages = {httpx.get(f"{url}/{page}").status_code for page in ("", "docs", "static/main.js")}
    smoke.expect("the dashboard is served", pages, {200})
    for api in apis[1:]:
        api.kill()
    smoke.main(url)
    rebound = httpx.get(f"{url}/models", headers={"Host": "example.org"})
    smoke.expect("the API sees the name that was asked for", rebound.status_code, 403)


def check_crash(url: str, api: Api, redis: RedisServer) -> None:
    label = {"model": "spam", "text": "cheap watches", "label": "spam"}
    smoke.call(f"{url}/feedback", "POST", label)
    before = smoke.call(f"{url}/models/spam/weights")
    redis.kill()
    smoke.expect("the health check fails without Redis", api.is_ready(), False)
    api.kill()
    refusal = httpx.post(f"{url}/feedback", json=label)
    found = refusal.status_code, refusal.json()["code"], refusal.headers["Retry-After"]
    smoke.expect("the proxy alone answers as the API would", found, (503, "unavailable", "1"))
    redis.start()
    api.start()
    time.sleep(3)  # the proxy's fail_timeout
    after = smoke.call(f"{url}/models/spam/weights")
    smoke.expect("the starter model outlives kill -9 of both", after, before)


def check(folder: Path, image: Image, services: Any) -> None:
    port, configuration = free_port(), Path(services["proxy"]["volumes"][0]["source"]).read_text()
    with ExitStack() as running:
        options = tuple(services["redis"]["command"][1:])
        redis = running.enter_context(RedisServer(folder / "redis", options))
        health_check = services["redis"]["healthcheck"]["test"][1]
        at_our_port = health_check.replace("redis-cli", f"redis-cli -p {redis.port}")
        smoke.expect("Redis passes its health check", _succeeds(at_our_port), True)

        apis = [Api(image, services["api"], redis, f"127.0.0.{n}", port) for n in (1, 2, 3)]
        resolver = running.enter_context(Resolver())
        resolver.addresses.append(running.enter_context(apis[0]).host)
        proxy = running.enter_context(Proxy(folder / "proxy", configuration, resolver, port))
        check_scaling(proxy.url, apis, resolver, running)
        check_crash(proxy.url, apis[0], redis)
        smoke.expect("no start has to compile", "Compiling" in apis[0].log.read_text(), False)


def compiled_kernels(image: Image) -> dict[Path, float]:
    files = Path(image.environment["NUMBA_CACHE_DIR"]).rglob("*.nbc")
    return {file: file.stat().st_mtime for file in files}


def main() -> None:
    services = compose_services()
    published = {name: [p["host_ip"] for p in s.get("ports", [])] for name, s in services.items()}
    only_the_proxy = {"proxy": ["127.0.0.1"], "api": [], "redis": []}
    smoke.expect("only the proxy is published", published, only_the_proxy)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        image = Image(Path(folder, "image"))
        image.build()
        kernels = compiled_kernels(image)
        check(Path(folder), image, services)
        wheel_check.check(image.root / "venv", image.environment)
        is_unchanged = bool(kernels) and compiled_kernels(image) == kernels
        smoke.expect("nothing compiled at run time", is_unchanged, True)
    print(f"The API ran as user {image.user or os.geteuid()}.")


if __name__ == "__main__":
    main()
