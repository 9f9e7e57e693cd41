"""The image, as buildah builds it from the Dockerfile."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from scripts.rehearsal import PROJECT

NAME = "localhost/driftline"

_BASE = "localhost/python"
_DEBIAN_WITH_PYTHON = {"3.13": "trixie"}
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


class Buildah:
    """Keeps its images, containers and mounts in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.command = [
            *("env", f"TMPDIR={folder}", "BUILDAH_ISOLATION=chroot"),
            *(
                "buildah",
                "--storage-driver=vfs",
                f"--root={folder}/root",
                f"--runroot={folder}/run",
            ),
        ]

    def __call__(self, *arguments: str | Path) -> str:
        return subprocess.check_output([*self.command, *arguments], text=True).strip()

    def build(self) -> None:
        self._make_base()
        # The other format has no place for a health check.
        options = ["--format=docker", "--pull-never", f"--from={_BASE}", f"--tag={NAME}"]
        subprocess.run([*self.command, "bud", *options, PROJECT], check=True)

    def configuration(self) -> Any:
        return json.loads(self("inspect", "--type=image", NAME))["Docker"]["config"]

    def _make_base(self) -> None:
        """As the Dockerfile's base is, but needing no registry: a minimal Debian, and Python."""
        dockerfile = (PROJECT / "Dockerfile").read_text()
        (python,) = re.findall(r"^FROM python:(.+)-slim$", dockerfile, re.MULTILINE)
        files = self.folder / "base.tar"
        options = ["--variant=apt", "--include=python3-venv,python-is-python3", "--quiet"]
        subprocess.run(
            ["mmdebstrap", *options, _DEBIAN_WITH_PYTHON[python], files],
            cwd=self.folder,
            check=True,
        )
        container = self("from", "scratch")
        self("add", container, files, "/")
        self("copy", container, _CERTIFICATES, _CERTIFICATES)  # pip trusts whom this machine does
        self("config", "--env=PATH=/usr/local/bin:/usr/bin:/bin", container)
        self("commit", "--quiet", "--rm", container, _BASE)


if __name__ == "__main__":
    Buildah(Path(sys.argv[1])).build()
