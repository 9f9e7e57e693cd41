"""Each step runs in namespaces of its own, so no mount, process or open port outlives it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.rehearsal import APART, install_checks, wheel_checks

PROGRAMS = ("buildah", "curl", "docker-compose", "ip", "mmdebstrap", "nginx", "redis-server")


def main() -> None:
    if sys.platform != "linux" or os.geteuid() != 0:
        sys.exit("The rehearsal makes namespaces and changes users, so it needs root on Linux.")
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        sys.exit(f"The rehearsal needs {', '.join(missing)}. See docs/deployment.md.")
    with tempfile.TemporaryDirectory(prefix="driftline-rehearsal-") as folder:
        Path(folder).chmod(0o755)
        install_checks.check(Path(folder), wheel_checks.build(Path(folder)))
        online = {"TMPDIR": folder}
        offline = online | {"no_proxy": "*"}
        for step, network, settings in (("image", [], online), ("checks", ["--net"], offline)):
            command = [*APART, *network, sys.executable, "-um", f"{__package__}.{step}", folder]
            if status := subprocess.call(command, env=os.environ | settings):
                sys.exit(status)


main()
