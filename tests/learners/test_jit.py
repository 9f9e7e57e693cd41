import shutil
import subprocess
import sys
from pathlib import Path

import learners


def test_a_change_to_a_callee_in_another_file_reaches_the_cached_caller(tmp_path):
    package = tmp_path / "learners"
    package.mkdir()
    shutil.copy(Path(learners.__file__).with_name("jit.py"), package)
    (package / "__init__.py").touch()
    header = "from learners.jit import kernel\n"
    (package / "caller.py").write_text(
        f"{header}from learners.callee import inner\n@kernel\ndef outer(): return inner()"
    )
    command = [sys.executable, "-Bc", "from learners.caller import outer; print(outer())"]
    for value in (1, 2):
        (package / "callee.py").write_text(f"{header}@kernel\ndef inner(): return {value}")
        assert subprocess.check_output(command, cwd=tmp_path, text=True) == f"{value}\n"
