"""The whole of `make reproduce`, on small generated files in place of the public ones."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from benchmarks.reproduce.__main__ import EXPERIMENTS, reproduce
from benchmarks.reproduce.lab import Plan


def write(folder, name, labels):
    chance = np.random.default_rng(len(name))
    counts = chance.poisson(0.2, (len(labels), 40)) + 2 * np.eye(40)[np.array(labels) % 40]
    (folder / "paper").mkdir(exist_ok=True)
    with gzip.open(folder / "paper" / f"{name}.svm.gz", "wb") as file:
        dump_svmlight_file(counts, labels, file, zero_based=False)


def command(*arguments):
    program = [sys.executable, "-m", "benchmarks.reproduce", *map(str, arguments)]
    return subprocess.run(program, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.mark.timeout(400)  # it may have to compile every learner
@pytest.mark.slow
def test_it_runs_the_sets_that_are_supplied_and_lists_the_others(tmp_path):
    write(tmp_path, "20ng", [4, 5, 8, 9, 13, 14] * 10)
    write(tmp_path, "gisette.train", [1, -1] * 10)
    write(tmp_path, "gisette.test", [1, -1] * 5)
    write(tmp_path, "luad_brca", [1, 2] * 10)
    sizes = {"seeds": 1, "figure_3_seeds": 1, "figure_3_passes": 2, "minor_seeds": 1}
    plan = Plan(tmp_path, table_iii_settings=2, epochs=10, bit_streams=5, **sizes)
    report = reproduce(plan, tmp_path / "out", list(EXPERIMENTS)).read_text()

    assert "files: arcene, dexter, basehock, farm_ads, pcmac, prostate_ge, smkcan187." in report
    assert "| gisette | GD-LC |" in report
    assert "| luad_brca | ρ = 300/η |" in report
    assert "| threeDtSix |" in report
    plots = re.findall(r"\]\((.*)\)", report)
    assert {f"figure-{number}.png" for number in range(1, 7)} < set(plots)
    assert all((tmp_path / "out" / plot).read_bytes().startswith(b"\x89PNG") for plot in plots)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1 1:1\n", "is not a gzipped svmlight file"),
        (gzip.compress(b"1 1:1\n2 1:1\n3 1:1\n", mtime=0), "must have two labels, not 3"),
    ],
    ids=["not gzipped", "three labels"],
)
@pytest.mark.slow
def test_a_bad_file_is_named(tmp_path, content, cause):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / "farm_ads.svm.gz").write_bytes(content)
    done = command("--data", tmp_path, "--out", tmp_path / "out", "--only", "sparsity")
    assert done.returncode == 1
    assert f"farm_ads.svm.gz {cause}" in done.stderr
    assert "Traceback" not in done.stderr
