"""The system programs that tests need."""

import os
import shutil

import pytest


def require(program):
    if not shutil.which(program):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs {program}: run `sh scripts/install-test-programs.sh` as an administrator")
