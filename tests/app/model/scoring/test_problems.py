import json
from dataclasses import asdict
from pathlib import Path
from typing import get_args

import pytest

from app.model.events import Notice
from app.model.records import encode_record
from app.model.scoring.problems import problem
from app.model.stats import stats_of
from app.schemas.replies import ProblemCode
from app.service.monitoring import _from_summary
from app.store.protocol import EVICTING
from tests.app.model.scoring.service import Service, codes, points

ROOT = Path(__file__).parents[4]
HOUR = 3600 * 10**6


def test_a_model_that_learns_nothing_is_told_so_once_it_is_no_longer_young():
    service, traffic = Service(), points(1200, apart=0)
    service.teach(traffic[:300])
    assert codes(service.stats()) == []
    service.teach(traffic[300:])
    assert codes(service.stats()) == ["no_better_than_baseline"]


def test_answers_that_a_blank_model_served_are_not_held_against_it():
    service = Service()
    service.label(service.predict(points(1000)))
    assert (service.stats().window.recall, codes(service.stats())) == (0, [])


def test_a_rare_class_that_is_never_found_is_named_though_the_window_holds_few():
    service = Service(window=300)
    service.teach(points(4000, rate=0.02, apart=0))
    stats = service.stats()
    assert stats.window.classes["1"].labels < 15
    assert codes(stats) == ["no_recall"]
    assert "'1'" in stats.problems[0].message
    service.teach([({"features": {"sign": y}}, y) for _, y in points(2000, rate=0.02)])
    assert codes(service.stats()) == []


def test_a_retired_class_is_not_missed():
    service = Service(3)
    service.teach([(x, 2 if n % 50 == 0 else y) for n, (x, y) in enumerate(points(2500))])
    assert codes(service.stats()) == ["no_recall"]
    service.configure(retired_classes=[2])
    assert codes(service.stats()) == []


def test_a_model_that_gives_up_accuracy_for_recall_is_healthy():
    service = Service(probability_threshold=0.05)
    service.teach(points(2000, rate=0.05))
    stats = service.stats()
    assert stats.window.accuracy < stats.baselines.majority
    assert codes(stats) == []


@pytest.mark.parametrize("seed", range(10))
def test_a_healthy_model_has_no_problem_at_any_age(seed):
    service, traffic = Service(), points(1500, rate=0.3, seed=seed)
    for start in range(0, len(traffic), 25):
        service.teach(traffic[start : start + 25])
        assert codes(service.stats()) == []


def test_evictions_are_a_problem_only_while_they_are_recent():
    service = Service()
    service.apply([Notice(1, EVICTING, "max_pending", 100 * HOUR)])
    assert codes(service.stats(now=124 * HOUR)) == ["evicting"]
    assert codes(service.stats(now=130 * HOUR)) == []


@pytest.mark.parametrize("code", get_args(ProblemCode))
def test_each_code_has_a_message_and_is_in_the_manual(code):
    assert problem(code).message
    assert f"| `{code}` |" in (ROOT / "docs" / "monitoring.md").read_text()


def test_a_summary_of_the_last_release_is_not_used():
    stats = stats_of(Service().model, "m")
    summary = asdict(stats)
    assert _from_summary(encode_record(json.dumps(summary).encode())) == stats
    for field in ("problems", "coverage", "scored_predictions", "last_eviction", "held"):
        del summary[field]
    del summary["window"]["coverage"]
    assert _from_summary(encode_record(json.dumps(summary).encode())) is None
