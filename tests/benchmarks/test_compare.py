"""A slice of `make compare`."""

import gzip
import json

import numpy as np
import pytest

from benchmarks.compare import (
    accuracy,
    boosting,
    cache,
    calibration,
    costs,
    forest,
    leads,
    ours,
    payments,
    peers,
    regression,
    schedules,
    sparse,
    streams,
    svm,
    tables,
    texts,
)
from benchmarks.compare.__main__ import PARTS, main
from benchmarks.compare.inputs import inputs_of
from benchmarks.reproduce.lab import Plan
from tests.support.streams import tickets

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:river")


@pytest.mark.timeout(400)  # it may have to compile every learner
@pytest.mark.slow
def test_it_runs_the_streams_that_are_supplied_and_lists_the_others(tmp_path, monkeypatch):
    files = {"streams/sms_spam": tickets(2250, ["ham", "spam"]), "paper/20ng": tickets(150, "abc")}
    for name, items in files.items():
        (tmp_path / name).parent.mkdir()
        lines = "\n".join(map(json.dumps, items))
        (tmp_path / f"{name}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    monkeypatch.setattr(texts, "ENCODER", "unknown")
    parts = [name for name in PARTS if name not in ("tables", "costs")]  # which need no files
    main(tmp_path, tmp_path / "out", parts, tmp_path / "cache")
    report = (tmp_path / "out" / "compare.md").read_text()
    assert "want of their files: zeroDt, " in report
    assert report.count("\n| sms_spam |") == 4
    assert "Not run with the encoder" in report
    assert "## Twenty classes" in report
    assert "## Real labels" in report


def test_nobody_sees_a_label_before_its_delay_is_over():
    labels = np.arange(80) // 40
    stream = streams.Stream([{"text": "ab"[y]} for y in labels], labels, labels, delay=39)
    inputs = next(inputs_of(stream))
    assert not ours.run(stream).answers.any()
    assert not any((peers.run(setting, inputs)[41:] > 0).any() for setting in peers.SETTINGS)
    assert ours.run(stream._replace(delay=5)).answers[46] == 1


def test_a_peer_runs_again_only_for_other_rows_labels_or_settings(tmp_path):
    def files_after(words, labels=(0, 1), setting="River logistic", delay=0):
        labels = np.array(labels)
        stream = streams.Stream([{"text": word} for word in words], labels, labels, delay=delay)
        inputs = next(inputs_of(stream))
        assert (peers.run(setting, inputs, tmp_path) == peers.run(setting, inputs)).all()
        return len(list(tmp_path.iterdir()))

    assert files_after(["a", "b"]) == files_after(["A!", "b"]) == 1
    assert files_after(["a", "c"]) == 2
    assert files_after(["a", "b"], labels=(1, 0)) == 3
    assert files_after(["a", "b"], delay=1) == 4
    assert files_after(["a", "b"], setting="VW default") == 5


def test_what_is_cached_is_not_computed(tmp_path):
    cache.remembered(tmp_path, ["key"], lambda: np.ones(2))
    assert cache.remembered(tmp_path, ["key"], pytest.fail).tolist() == [1, 1]


def test_idf_knows_only_the_rows_so_far():
    labels = np.arange(3) % 2
    stream = streams.Stream([{"text": text} for text in ("a b", "a c", "c")], labels, labels)
    first, second, _ = list(inputs_of(stream))[-1].dicts
    assert first["word:a"] == first["word:b"]
    assert second["word:a"] < second["word:c"]


def test_a_refitted_peer_answers_each_row_once_from_earlier_labels():
    labels = np.arange(10) // 4
    rounds = schedules.on_all_earlier_rows(2, 10, lambda _: 3)
    scores = schedules.play(streams.Stream([], labels, labels), rounds, lambda _, y: np.unique(y))
    assert scores.argmax(axis=1).tolist() == [0, 0, 0, 1, 1, 1, 1, 1]


def test_the_peers_of_tables_take_categories_and_blanks():
    rows = [{"colour": "rb"[row % 2], "size": row % 3 or None} for row in range(120)]
    stream = streams.of_rows(rows, np.arange(120) % 2)
    rounds = [schedules.Round(slice(0, 118), slice(118, 120))]
    for chances in forest.scores(stream), boosting.scores(stream, rounds):
        assert chances[-2:].argmax(axis=1).tolist() == [0, 1]


def test_the_peers_of_texts_learn_them(monkeypatch):
    meanings = {"red car": b"name\1\0", "blue bus": b"name\0\1", "": b""}
    monkeypatch.setattr(regression, "meaning_of", lambda text, _: meanings[text])
    labels = np.arange(12) % 3
    stream = streams.Stream([{"text": text} for text in [*meanings] * 4], labels, labels)
    rounds = [schedules.Round(slice(0, 9), slice(9, 12))]
    (chances,) = regression.scores(stream, rounds, encoder="any", cs=[10])
    margins = svm.scores(stream, rounds, words_only=False)
    assert chances.argmax(axis=1).tolist() == margins.argmax(axis=1).tolist() == [0, 1, 2]


def test_the_lead_is_over_the_best_peer():
    results = {"phoneme": {"us": 5, "a": 1, "b": 2}, "other": {"us": 5, "a": 6, "b": 2}}
    cells = [row.split("|")[-2].strip() for row in leads.table_of_leads("", results).splitlines()]
    assert cells[2:] == ["+3.0", "-1.0", "+1.00", "-1.00", "-1.00"]


@pytest.mark.slow
def test_everyone_learns_a_table_and_its_costs_are_measured(monkeypatch):
    whole = tables.load("image_segments")
    monkeypatch.setattr(tables, "load", lambda *_: whole.at(np.arange(300)))
    assert all(own.accuracy > 50 for own in tables.contest(Plan(), "image_segments").values())
    assert min(*costs.speeds(Plan(), "image_segments"), *costs.by_classes(Plan(), 3, 200)) > 0


@pytest.mark.slow
@pytest.mark.parametrize(("fraud_days", "is_learned"), [(range(30), True), (range(23, 30), False)])
def test_frauds_are_known_only_after_a_week(tmp_path, fraud_days, is_learned):
    lines = ["id,time,card,terminal,amount,label"]
    for day, row in np.ndindex(30, 100):
        is_fraud = day in fraud_days and row >= 90
        lines.append(f"0,2018-06-{day + 1:02}T12:00:00,c,t,{900 if is_fraud else 9},{is_fraud:d}")
    (tmp_path / "fraud").mkdir()
    (tmp_path / "fraud/handbook.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    for own in payments.contest(Plan(tmp_path), "raw").values():
        assert (own.precision > 90) == is_learned


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "lead"), [("usenet1", 0), pytest.param("threeDtSix", 2, marks=pytest.mark.slow)]
)
def test_auto_leads_the_best_peer(name, lead):
    assert accuracy.contest(Plan(), name, "plain").lead > lead


@pytest.mark.data
@pytest.mark.slow
def test_auto_leads_under_a_cap():
    auto, *others = sparse.accuracies(Plan(), "sms_spam")
    assert (auto > np.array(others)).all()


@pytest.mark.data
@pytest.mark.parametrize(
    "name", ["sms_spam", "url_mini", pytest.param("zeroDt", marks=pytest.mark.slow)]
)
def test_auto_is_calibrated(name):
    assert calibration.error(Plan(), name) <= calibration.MOST_ERROR
