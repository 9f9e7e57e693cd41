"""Check that a wheel of this checkout is whole, and is what an environment has installed."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from scripts.smoke import expect

PROJECT = Path(__file__).parents[1]
PACKAGES = ("app", "driftline", "learners")


def check(venv: Path, environment: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
        subprocess.run([*build, "--wheel-dir", folder, PROJECT], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            files = {name: wheel.read(name) for name in wheel.namelist()}
        demo = [str(venv / "bin" / "driftline"), "demo", "--quick", "--port", "0"]
        shown = subprocess.check_output(demo, cwd=folder, env=environment, text=True)

    tracked = subprocess.check_output(
        ["git", "ls-files", *PACKAGES], cwd=PROJECT, text=True
    ).split()
    expect("the wheel has every file of the packages", set(tracked) - files.keys(), set())
    expect("each package is typed", [f"{name}/py.typed" in files for name in PACKAGES], [True] * 3)
    licensed = {Path(name).parent.name for name in files if ".dist-info/licenses/" in name}
    vendored = {path.name for path in PROJECT.glob("app/dashboard/vendor/*/") if path.is_dir()}
    expect("it has our licence and each asset's", licensed, {"licenses", *vendored})

    site = next(venv.glob("lib/*/site-packages"))
    differing = [name for name in tracked if (site / name).read_bytes() != files[name]]
    expect("the new environment holds those files", differing, [])
    expect("its demo runs", "salc-ddm" in shown, True)
