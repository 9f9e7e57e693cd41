"""Install the two distributions as users do: alone and together, from wheels and from git.

By itself, this needs no root: `python -m scripts.rehearsal.install_checks`. The git URL gives the
last commit, and the wheels give the working tree.
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import venv
from importlib.metadata import Distribution, distributions
from pathlib import Path

from scripts.rehearsal import PROJECT, wheel_checks
from scripts.smoke import expect

_GIT = f"git+{PROJECT.as_uri()}"
_USE_CLIENT = """
import pathlib, driftline
from driftline import AsyncClient, Client
Client().close()
print(pathlib.Path(driftline.__file__).parents[1].name)
"""
_CLIENTS_COPY, _SERVERS_COPY = "driftline_client", "site-packages"


class Environment:
    """A new virtual environment, whose commands run outside the checkout."""

    def __init__(self, folder: Path) -> None:
        venv.create(folder, symlinks=True)
        self.folder = folder
        self.python = folder / "bin/python"
        (self.site,) = folder.glob("lib/*/site-packages")

    def pip(self, *arguments: str | Path) -> None:
        self.run(sys.executable, "-m", "pip", "--python", self.python, "--quiet", *arguments)

    def run(self, *command: str | Path, path: str | Path = "") -> str:
        variables = os.environ | {"PYTHONPATH": str(path), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        return subprocess.check_output(command, cwd=self.folder, env=variables, text=True).strip()

    def client_in_use(self) -> str:
        return self.run(self.python, "-c", _USE_CLIENT)

    def server_works(self) -> bool:
        """It borrows our libraries, which would take a minute to install."""
        command = (self.folder / "bin/driftline", "--help")
        return "serve" in self.run(*command, path=sysconfig.get_path("purelib"))

    def files_of(self, name: str) -> set[str]:
        return set(map(str, self._distribution(name).files or []))

    def needs_of(self, name: str) -> list[str]:
        return self._distribution(name).requires or []

    def _distribution(self, name: str) -> Distribution:
        (found,) = distributions(name=name, path=[str(self.site)])
        return found


def check(folder: Path, server_wheel: Path) -> None:
    client_wheel = wheel_checks.build(folder / "client", PROJECT / "client")
    user = Environment(folder / "user")

    user.pip("install", f"{_GIT}#subdirectory=client")
    _check_client_alone(user)

    user.pip("install", "--no-deps", _GIT)
    expect("the server installs beside it from git", user.server_works(), True)
    expect("and uses its own client", user.client_in_use(), _SERVERS_COPY)
    # Neither name is ours on PyPI, so pip would fetch a stranger's package.
    asks = [need for need in user.needs_of("driftline") if re.match("driftline.client", need)]
    expect("it does not ask for the client by name", asks, [])
    shared = user.files_of("driftline") & user.files_of("driftline-client")
    expect("the two have no file in common", shared, set())

    user.pip("uninstall", "--yes", "driftline-client")
    expect("the server outlasts the client", user.client_in_use(), _SERVERS_COPY)

    user.pip("install", "--no-deps", "--force-reinstall", server_wheel)
    user.pip("install", client_wheel)
    expect("the wheels install in the other order", user.server_works(), True)

    user.pip("uninstall", "--yes", "driftline")
    expect("the client outlasts the server", user.client_in_use(), _CLIENTS_COPY)


def _check_client_alone(user: Environment) -> None:
    expect("the client installs from git", user.client_in_use(), _CLIENTS_COPY)
    expect("it needs httpx alone", user.needs_of("driftline-client"), ["httpx>=0.28"])
    names = {Path(file).parts[0] for file in user.files_of("driftline-client")}
    own = {name for name in names if name.startswith("driftline")}
    expect("it takes no name but its own", names - {"__pycache__"}, own)

    # As in a folder from `pip install --target`, where no .pth file is read.
    in_use = user.run(user.python, "-S", "-c", _USE_CLIENT, path=user.site)
    expect("it works from a plain folder", in_use, _CLIENTS_COPY)

    program = "from driftline import Client; reveal_type(Client().stats('m')['labels'])"
    mypy = (sys.executable, "-m", "mypy", "--python-executable", user.python)
    expect("type checkers find its types", 'int"' in user.run(*mypy, "-c", program), True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        check(Path(temporary), wheel_checks.build(Path(temporary)))
