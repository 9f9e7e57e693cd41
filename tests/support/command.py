import subprocess

from benchmarks.processes import DRIFTLINE, clean_environment


def driftline(*arguments, cwd=None, **variables):
    """Run the installed command."""
    environment = clean_environment() | {"COLUMNS": "120"} | variables
    command = [DRIFTLINE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd)


def assert_fails(result, *phrases):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    for phrase in phrases:
        assert phrase in result.stderr
