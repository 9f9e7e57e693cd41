"""A slice of `make compare`."""

import gzip
import json

import numpy as np
import pytest

from benchmarks.compare import accuracy, calibration, ours, peers, sparse, streams
from benchmarks.compare.__main__ import main
from benchmarks.reproduce.lab import Plan
from tests.support.streams import tickets

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:river")


@pytest.mark.timeout(400)  # it may have to compile every learner
@pytest.mark.slow
def test_it_runs_the_streams_that_are_supplied_and_lists_the_others(tmp_path):
    files = {"streams/sms_spam": tickets(2250, ["ham", "spam"]), "paper/20ng": tickets(150, "abc")}
    for name, items in files.items():
        (tmp_path / name).parent.mkdir()
        lines = "\n".join(map(json.dumps, items))
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    main(tmp_path, tmp_path / "out")
    report = (tmp_path / "out" / "compare.md").read_text()
    assert "want of their files: zeroDt, " in report
    assert report.count("\n| sms_spam |") == 3
    assert "## Twenty classes" in report
    assert "## Real labels" in report


def test_nobody_sees_a_label_before_its_delay_is_over():
    labels = np.arange(80) // 40
    stream = streams.Stream([{"text": "ab"[y]} for y in labels], labels, labels, delay=39)
    inputs = peers.Inputs(stream, is_prepared=False)
    assert not ours.run(stream).answers.any()
    assert not any((peers.run(setting, inputs)[41:] > 0).any() for setting in peers.SETTINGS)
    assert ours.run(stream._replace(delay=5)).answers[46] == 1


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "lead"), [("usenet1", 0), pytest.param("threeDtSix", 2, marks=pytest.mark.slow)]
)
def test_auto_leads_the_best_peer(name, lead):
    assert accuracy.contest(Plan(), name, "plain").lead > lead


@pytest.mark.data
def test_auto_leads_under_a_cap():
    auto, *others = sparse.accuracies(Plan(), "sms_spam")
    assert (auto > np.array(others)).all()


@pytest.mark.data
@pytest.mark.parametrize(
    "name", ["sms_spam", "url_mini", pytest.param("zeroDt", marks=pytest.mark.slow)]
)
def test_auto_is_calibrated(name):
    assert calibration.error(Plan(), name) <= calibration.MOST_ERROR
