"""Check that a wheel of this checkout is whole, and is what the image has installed."""

import subprocess
import sys
import zipfile
from pathlib import Path

from scripts.rehearsal import PROJECT
from scripts.rehearsal.services import Container
from scripts.smoke import expect

PACKAGES = ("app", "driftline", "learners")


def build(folder: Path, source: Path = PROJECT) -> Path:
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--wheel-dir", folder, source], check=True)
    return next(folder.glob("*.whl"))


def check(folder: Path, container: Container) -> None:
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    tracked = subprocess.check_output(
        ["git", "ls-files", *PACKAGES], cwd=PROJECT, text=True
    ).split()
    expect("the wheel has every file of the packages", set(tracked) - files.keys(), set())
    expect("each package is typed", [f"{name}/py.typed" in files for name in PACKAGES], [True] * 3)
    licensed = {Path(name).parent.name for name in files if ".dist-info/licenses/" in name}
    vendored = {path.name for path in PROJECT.glob("app/dashboard/vendor/*/") if path.is_dir()}
    expect("it has our licence and each asset's", licensed, {"licenses", *vendored})

    site = next(container.root.glob("opt/driftline/venv/lib/*/site-packages"))
    differing = [name for name in tracked if (site / name).read_bytes() != files[name]]
    expect("the image holds those files", differing, [])
    shown = container.run("driftline", "demo", "--quick", "--port", "0")
    expect("its demo runs", "salc-ddm" in shown, True)
