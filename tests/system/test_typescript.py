"""A TypeScript client, generated from the OpenAPI document with default flags."""

import json
import shutil
import subprocess
from pathlib import Path

import httpx

from tests.support.programs import require

SOURCE = Path(__file__).with_name("typescript")
RUN = """
const { run } = await import("./program.js");
console.log(JSON.stringify(await run(...process.argv.slice(1))));
"""


def test_a_program_on_the_generated_client_compiles_and_runs(sqlite_server, name, tmp_path):
    require("npm")
    shutil.copytree(SOURCE, tmp_path, dirs_exist_ok=True)

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
    (tmp_path / "openapi.json").write_bytes(httpx.get(f"{sqlite_server.url}/openapi.json").content)
    run("node_modules/.bin/openapi-typescript", "openapi.json", "--output", "driftline.ts")
    run("node_modules/.bin/tsc")
    printed = run("node", "--input-type=module", "--eval", RUN, sqlite_server.url, name)
    assert json.loads(printed) == {
        "classes": 2,
        "maxPending": None,
        "probability": 0.5,
        "failed": 0,
        "scores": 2,
        "window": 50,
        "expiryWeight": 1,
        "labels": 3,
        "pending": 2,
        "status": "learned",
        "challenger": "auto",
    }
