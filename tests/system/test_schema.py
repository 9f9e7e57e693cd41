"""Generated requests, valid and not, against this test's own server."""

import subprocess
import sys
from pathlib import Path

from app.api.examples import MODEL
from benchmarks.processes import DriftlineServer
from driftline import Client

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def test_no_reply_is_a_500_or_outside_the_schema(tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", "--checks", CHECKS]
    command += ["--seed", "0", "--max-examples", "5", "--phases", "examples,coverage,fuzzing"]
    # Without the deletion, the examples' model lasts for the routes that need one.
    command += ["--exclude-operation-id", "delete_model"]
    with DriftlineServer(tmp_path) as server, Client(server.url) as client:
        client.create_model(MODEL, {"classes": ["ham", "spam"]})
        command.append(f"{server.url}/openapi.json")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        assert client.stats(MODEL)["labels"] > 0
