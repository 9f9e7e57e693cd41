"""The manual's examples, run as they are written."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import httpx
import pytest

from benchmarks.processes import Process, clean_environment, free_port
from learners.registry import DETECTORS, LEARNERS
from tests.support.programs import require

PROJECT = Path(__file__).parents[2]
GUIDES = "mail", "fraud", "tutorial"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)


class FirstCommand(Process):
    """The README's, on a port and a file of the test's own."""

    def __init__(self, folder):
        self.port = free_port()
        program, *arguments = blocks("README.md", "sh")[0].split()
        settings = {"DRIFTLINE_PORT": str(self.port), "DRIFTLINE_STORE": f"sqlite:///{folder}/db"}
        super().__init__(folder, [program, "-C", str(PROJECT), *arguments], settings)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{self.port}/health/ready").is_success

    def run(self, interpreter, script):
        script = script.replace("localhost:8000", f"127.0.0.1:{self.port}")
        environment = clean_environment() | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "DRIFTLINE_URL": f"http://127.0.0.1:{self.port}",
            "XDG_STATE_HOME": str(self.folder),
        }
        command = [interpreter, "-c", script]
        return subprocess.check_output(command, text=True, cwd=self.folder, env=environment)

    def follow(self, page):
        """Run a page's examples in their order. A refusal fails."""
        text = (PROJECT / "docs" / page).read_text()
        for language, script in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
            if language == "sh":
                self.run("sh", f"set -e\n{script.replace('curl ', 'curl --fail ')}")
            else:
                self.run(sys.executable, script)


def test_the_readme_and_the_pages_that_go_on_from_it(tmp_path):
    require("curl")
    with FirstCommand(tmp_path) as server:
        commands = "".join(blocks("README.md", "sh")[1:]).splitlines()
        replies = [json.loads(server.run("sh", command)) for command in commands]
        printed = server.run(sys.executable, blocks("README.md", "python")[0])
        for page in ("models", "examples", "monitoring", "client", "decisions", "review", *GUIDES):
            server.follow(f"{page}.md")

    _, _, prediction, feedback, stats = replies
    shown = json.loads(blocks("README.md", "json")[0])
    assert prediction.pop("probabilities") == pytest.approx(shown.pop("probabilities"), abs=1e-4)
    assert prediction == pytest.approx(shown, abs=1e-4)
    assert (feedback["was_correct"], stats["labels"]) == (True, 2)
    assert float(printed) == 2 / 3  # it knew nothing of the first mail


def test_the_library_examples():
    learner, aggregator = blocks("docs/library.md", "python")
    for example in (learner, aggregator):
        exec(example, {})  # it makes its own assertions


def test_the_manual_names_every_kind_and_parameter():
    for page, registry in (("learners.md", LEARNERS), ("drift.md", DETECTORS)):
        text = (PROJECT / "docs" / page).read_text()
        for kind, implementation in registry.items():
            names = [kind, *(declared.name.rstrip("_") for declared in fields(implementation))]
            assert [name for name in names if f"`{name}`" not in text] == []


def test_links_between_pages_lead_somewhere():
    for page in (PROJECT / "README.md", *(PROJECT / "docs").rglob("*.md")):
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists()
            assert not heading or f"# {heading.replace('-', ' ')}\n" in target.read_text().lower()


def test_the_page_on_queues(tmp_path, redis):
    script = blocks("docs/queues.md", "sh")[0].replace("redis://localhost:6379", redis.url)
    script = script.replace("redis-cli", f"redis-cli -u {redis.url}")
    with FirstCommand(tmp_path) as server:
        server.run("sh", blocks("README.md", "sh")[1].splitlines()[0])
        learned = (
            "until curl -s localhost:8000/stats/spam | grep -q '\"labels\":1'; do sleep 1; done"
        )
        printed = server.run("bash", f"trap 'kill $(jobs -p)' EXIT; set -e\n{script}{learned}")
    assert json.loads(printed.splitlines()[-1])["id"] == "msg-17"
