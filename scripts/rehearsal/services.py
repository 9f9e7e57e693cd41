"""The Compose file's three services, each with the settings that the file gives it."""

import json
import os
import signal
import socket
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import httpx

from benchmarks.processes import Process
from scripts.rehearsal import APART, PROJECT, image
from scripts.rehearsal.network import GATEWAY, Host

_TOP_FOLDERS = ("home", "opt", "tmp", "usr", "var")
_NGINX_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def read_compose_file() -> Any:
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    without_settings = {"PATH": os.environ["PATH"]}
    output = subprocess.check_output(command, cwd=PROJECT, env=without_settings)
    return json.loads(output)["services"]


def is_listening(host: Host, port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex((host.address, port)) == 0


@dataclass(frozen=True)
class Container:
    """The image's files, and the options to run commands on them with."""

    buildah: image.Buildah
    name: str
    options: tuple[str, ...] = ()

    @classmethod
    def create(cls, buildah: image.Buildah, redis: Host) -> Self:
        name = buildah("from", "--pull-never", f"--add-host=redis:{redis.address}", image.NAME)
        return cls(buildah, name)

    @property
    def root(self) -> Path:
        return Path(self.buildah("mount", self.name))

    def as_user(self, user: str) -> Self:
        return self._with(f"--user={user}")

    def as_service(self, service: Any) -> Self:
        volumes = [f"--volume={v['source']}:{v['target']}:ro" for v in service["volumes"]]
        return self._with(*volumes).with_variables(service["environment"])

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        return self._with(*(f"--env={name}={value}" for name, value in variables.items()))

    def read_only(self) -> Self:
        """buildah has no such option, so the image's own folders are mounted as volumes."""
        root = self.root
        (root / "opt/driftline/models.json").touch()  # a mount point, while one can be made
        return self._with(*(f"--volume={root}/{name}:/{name}:ro" for name in _TOP_FOLDERS))

    def command(self, host: Host, *words: str) -> list[str]:
        run = [*self.buildah.command, "run", *self.options, self.name, "--"]
        return [*APART, *host.enter, *run, *words]

    def run(self, *words: str) -> str:
        return subprocess.check_output(self.command(GATEWAY, *words), text=True)

    def _with(self, *options: str) -> Self:
        return replace(self, options=self.options + options)


class Api(Process):
    def __init__(self, container: Container, host: Host) -> None:
        self.host = host
        self.url = f"http://{host.address}:8000"
        configuration = container.buildah.configuration()
        _, script = configuration["Healthcheck"]["Test"]
        self._health_check = container.command(host, "sh", "-c", script)
        folder = container.buildah.folder / host.address
        super().__init__(folder, container.command(host, *configuration["Cmd"]), {})

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health/ready").is_success
        return False

    def is_healthy(self) -> bool:
        return subprocess.run(self._health_check, capture_output=True).returncode == 0

    def stop(self) -> None:
        self._end("driftline", signal.SIGTERM)  # buildah would not pass it on

    def kill(self) -> None:
        self._end("buildah", signal.SIGKILL)  # which is over only when all within it have ended

    def _end(self, program: str, ending: signal.Signals) -> None:
        if self.process.poll() is None:
            pid = self.process.pid
            while Path(f"/proc/{pid}/comm").read_text().strip() != program:
                (pid,) = _children(pid)
            os.kill(pid, ending)
            self.process.wait()


def _children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for own in lists for child in own.read_text().split()]


class Redis(Process):
    def __init__(self, folder: Path, service: Any, host: Host) -> None:
        self._health_check = [*host.enter, "sh", "-c", service["healthcheck"]["test"][1]]
        as_its_image = ["--protected-mode", "no"]
        super().__init__(folder, [*host.enter, *service["command"], *as_its_image], {})

    def is_ready(self) -> bool:
        return subprocess.run(self._health_check, capture_output=True).returncode == 0


class Proxy(Process):
    URL = "http://127.0.0.1:8000"

    def __init__(self, folder: Path, service: Any) -> None:
        few_files = ["prlimit", "--nofile=1024:"]  # as in a container
        nginx = ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
        options = ["-g", "daemon off; pid nginx.pid; user root;"]
        super().__init__(folder, few_files + nginx + options, {})
        configuration = Path(service["volumes"][0]["source"]).read_text()
        paths = "".join(f"{kind}_temp_path {kind};" for kind in _NGINX_TEMPORARY)
        (folder / "nginx.conf").write_text(configuration.replace("http {", "http {" + paths))

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.URL}/health/live").is_success
        return False
