"""Where compiled code is kept, on a package of two kernels."""

import os
import shutil
import subprocess
import sys

import pytest

from learners.kernels import jit

HEADER = "from learners.kernels.jit import kernel\n"
# Root may write anywhere, unless it gives up that right.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "learners"
    (package / "kernels").mkdir(parents=True)
    shutil.copy(jit.__file__, package / "kernels")
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(
        f"{HEADER}from learners.callee import inner\n@kernel\ndef outer(x): return x * inner()"
    )
    (package / "callee.py").write_text(f"{HEADER}@kernel\ndef inner(): return 1")
    return package


def run(package, argument=1, first="", before_import=""):
    """The kernel's result in a new process, and whether that had to compile it."""
    script = (
        f"{before_import}\nfrom learners.caller import outer\n{first}\n"
        f"print(outer({argument}), 'compiled' if outer.stats.cache_misses else 'loaded')"
    )
    folder = package.parent
    places = {"NUMBA_CACHE_DIR": f"{folder}/kernels", "XDG_CACHE_HOME": f"{folder}/home"}
    command = [*AS_A_USER, sys.executable, "-Bc", script]
    return subprocess.check_output(command, cwd=folder, env=os.environ | places, text=True).strip()


def make_read_only(*folders):
    subprocess.run(["chmod", "-R", "a-w", *folders], check=True)


def test_a_change_to_a_callee_outside_the_package_reaches_its_neighbour(package):
    outside = package.with_name("outside")
    outside.mkdir()
    for name in ("caller.py", "callee.py"):
        source = (package / name).read_text()
        (outside / name).write_text(source.replace("learners.callee", "outside.callee"))
    first = "from outside.caller import outer"
    assert run(package, first=first) == "1 compiled"
    (outside / "callee.py").write_text(f"{HEADER}@kernel\ndef inner(): return 2")
    assert [run(package, first=first) for _ in range(2)] == ["2 compiled", "2 loaded"]


def test_a_change_to_a_callee_in_another_file_reaches_the_cached_caller(package):
    assert run(package) == "1 compiled"
    (package / "callee.py").write_text(f"{HEADER}@kernel\ndef inner(): return 2")
    assert run(package) == "2 compiled"


def test_kernels_are_loaded_where_nothing_can_be_written(package, tmp_path):
    run(package)
    make_read_only(tmp_path)
    assert run(package) == "1 loaded"
    assert [run(package, 0.5), run(package, 0.5)] == ["0.5 compiled"] * 2


@pytest.mark.slow
def test_what_a_read_only_folder_lacks_is_kept_in_the_next(package, tmp_path):
    run(package)
    make_read_only(tmp_path / "kernels", package)
    assert [run(package, 0.5), run(package, 0.5)] == ["0.5 compiled", "0.5 loaded"]
    assert run(package) == "1 loaded"


@pytest.mark.slow
def test_a_user_without_a_home_loads_kernels_and_leaves_no_stray_folder(package, tmp_path):
    run(package)
    make_read_only(tmp_path / "kernels", package)
    homeless = (
        "import os; os.getuid = lambda: 54321; os.environ.pop('HOME', None); "
        "del os.environ['XDG_CACHE_HOME']"
    )
    assert run(package, before_import=homeless) == "1 loaded"
    assert run(package, 0.5, before_import=homeless) == "0.5 compiled"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kernels", "learners"]


def test_a_kernel_that_cannot_be_saved_runs_all_the_same(package):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert run(package, first=full_disk) == "1 compiled"
    assert run(package) == "1 compiled"
