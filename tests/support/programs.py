"""The system programs that tests need."""

import functools
import os
import re
import shutil
import subprocess

import pytest


@functools.cache
def _is_usable(program):
    if not shutil.which(program):
        return False
    if program == "redis-server":
        version = subprocess.check_output([program, "--version"], text=True)
        return int(re.search(r"v=(\d+)", version)[1]) >= 7
    return True


def require(program):
    if not _is_usable(program):
        needed = "redis-server 7 or later" if program == "redis-server" else program
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs {needed}: run `sudo sh scripts/install-test-programs.sh`")
