"""Rehearse `docker compose up` where no Docker engine runs.

It runs the Dockerfile's own commands in a clean folder, starts the two services as plain processes
with the Compose file's settings, and checks them. Only paths, ports and the address to listen on
differ, and this machine's Python and Redis stand in for the base images.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.processes import Process, RedisServer, clean_environment, free_port
from scripts import smoke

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
    def __init__(self, image: Image, service: dict[str, Any], redis: RedisServer) -> None:
        for volume in service["volumes"]:
            shutil.copy(volume["source"], image.relocated(volume["target"]))
        port = free_port()
        environment = image.environment | {
            name: image.relocated(value).replace("redis://redis:6379", redis.url)
            for name, value in service["environment"].items()
        }
        environment |= {"DRIFTLINE_HOST": "127.0.0.1", "DRIFTLINE_PORT": str(port)}
        super().__init__(image.folder, image.command, environment, user=image.user)
        self.url = f"http://127.0.0.1:{port}"
        self._health_check = image.health_check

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


def check(api: Api, redis: RedisServer, redis_health_check: str) -> None:
    at_our_port = redis_health_check.replace("redis-cli", f"redis-cli -p {redis.port}")
    smoke.expect("Redis passes its health check", _succeeds(at_our_port), True)
    smoke.main(api.url)

    label = {"model": "spam", "text": "cheap watches", "label": "spam"}
    smoke.call(f"{api.url}/feedback", "POST", label)
    before = smoke.call(f"{api.url}/models/spam/weights")
    redis.kill()
    smoke.expect("the health check fails without Redis", api.is_ready(), False)
    api.kill()
    redis.start()
    api.start()
    after = smoke.call(f"{api.url}/models/spam/weights")
    smoke.expect("the starter model outlives kill -9 of both", after, before)


def compiled_kernels(image: Image) -> dict[Path, float]:
    files = Path(image.environment["NUMBA_CACHE_DIR"]).rglob("*.nbc")
    return {file: file.stat().st_mtime for file in files}


def main() -> None:
    services = compose_services()
    published = {name: [p["host_ip"] for p in s.get("ports", [])] for name, s in services.items()}
    smoke.expect("only the API is published", published, {"api": ["127.0.0.1"], "redis": []})

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        image = Image(Path(folder, "image"))
        image.build()
        kernels = compiled_kernels(image)
        with (
            RedisServer(Path(folder, "redis"), tuple(services["redis"]["command"][1:])) as redis,
            Api(image, services["api"], redis) as api,
        ):
            check(api, redis, services["redis"]["healthcheck"]["test"][1])
            was_ready = bool(kernels) and "Compiling" not in api.log.read_text()
        smoke.expect("nothing compiled at run time", was_ready and compiled_kernels(image), kernels)
    print(f"The API ran as user {image.user or os.geteuid()}.")


if __name__ == "__main__":
    main()
