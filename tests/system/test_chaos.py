"""A short `make chaos`, and two runs without a protection, which its checker must fail."""

import random
import sys
from itertools import repeat

import pytest

from benchmarks.chaos.run import run, shuffled_rounds
from benchmarks.chaos.sites import RedisSite, SqliteSite
from tests.support.programs import require

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses prlimit")


@pytest.mark.parametrize("kind", [RedisSite, SqliteSite])
def test_each_label_is_learned_once_through_every_kind_of_fault(kind, tmp_path):
    require("redis-server")
    chance = random.Random(0)
    with kind(tmp_path, chance) as site:
        site.start()
        faults = len(site.faults())
        outcome = run(site, shuffled_rounds(site, chance), faults, 500 * faults)
    assert outcome.problems == []
    assert len(+outcome.faults) == faults
    assert outcome.retries.total() > 0
    assert outcome.acknowledged - outcome.excused >= 1500


def test_without_ids_labels_are_doubled(tmp_path):
    require("redis-server")
    with RedisSite(tmp_path, random.Random(0)) as site:
        site.start()
        outcome = run(site, repeat(site.lose_replies), 3, 1500, with_ids=False)
    assert any("doubled" in problem for problem in outcome.problems)


def test_without_a_synced_file_labels_are_lost(tmp_path):
    def crash_after_a_dump():
        if not crashes:
            with site.redis.client() as redis:
                redis.save()
        crashes.append(site.kill_redis())
        return True

    require("redis-server")
    crashes = []
    with RedisSite(tmp_path, random.Random(0)) as site:
        site.start(("--save", ""))
        outcome = run(site, repeat(crash_after_a_dump), 2, 600)
    assert any("labels were lost" in problem for problem in outcome.problems)
