"""The image as other platforms run it."""

import subprocess
from pathlib import Path

from scripts import smoke
from scripts.rehearsal.network import Network
from scripts.rehearsal.services import Api, Container
from scripts.smoke import expect

_STRANGER = "1234:5678"
_SERVICE = "192.0.2.254"  # nobody's address
_INJECTED = {
    "DRIFTLINE_SERVICE_HOST": _SERVICE,
    "DRIFTLINE_SERVICE_PORT": "80",
    "DRIFTLINE_PORT": f"tcp://{_SERVICE}:80",
    "DRIFTLINE_PORT_80_TCP": f"tcp://{_SERVICE}:80",
    "DRIFTLINE_PORT_80_TCP_ADDR": _SERVICE,
    "DRIFTLINE_PORT_80_TCP_PORT": "80",
    "DRIFTLINE_PORT_80_TCP_PROTO": "tcp",
}
_COUNT_COMPILATIONS = """
from numba.core.event import install_recorder
with install_recorder("numba:compile") as recorder:
    from app.worker.precompiling import precompile
    precompile(everything=True)
print(len(recorder.buffer))
"""


def check_alone(container: Container, network: Network) -> None:
    """As `docker run --user`, on SQLite, where Docker is set to pass on a proxy."""
    variables = {"DRIFTLINE_ALLOW_KEYLESS": "true", "http_proxy": "http://127.0.0.1:3128"}
    container = container.as_user(_STRANGER).with_variables(variables)
    with Api(container, network.add_host()) as api:
        expect("the health check ignores http_proxy", api.is_healthy(), True)
        inside = container.command(api.host, "python", "-c", Path(smoke.__file__).read_text())
        expect("and so does the smoke script", subprocess.call(inside), 0)


def check_as_pod(container: Container, network: Network) -> None:
    """Behind a Kubernetes Service named `driftline`, under any user, with nowhere to write."""
    container = container.as_user(_STRANGER).with_variables(_INJECTED).read_only()
    temporary = container.run("python", "-c", "import tempfile; print(tempfile.gettempdir())")
    expect("temporary files go to shared memory", temporary.strip(), "/dev/shm")
    compilations = int(container.run("python", "-c", _COUNT_COMPILATIONS))
    expect("under a read-only root, every kernel is loaded", compilations, 0)
    with Api(container, network.add_host()) as api:
        smoke.main(api.url)
        api.stop()
    log = api.log.read_text()
    expect("the start announces no compiling", "Compiling" in log, False)
    expect("SIGTERM stops both workers", log.count("Application shutdown complete"), 2)
