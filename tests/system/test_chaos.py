"""A short `make chaos`, and two runs without a protection, which its checker must fail."""

import random
import sys

import pytest

from benchmarks.chaos.failovers import ClusterSite, EndpointSite, SentinelSite
from benchmarks.chaos.operations import OPERATIONS
from benchmarks.chaos.run import correct, race, run
from benchmarks.chaos.sites import RedisSite, SqliteSite
from benchmarks.topologies import ask
from tests.support.programs import require
from tests.support.topologies import certificates_in

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses prlimit")


@pytest.fixture(autouse=True)
def _redis_server():
    require("redis-server")


def assert_each_label_once(site):
    site.start()
    assert race(site, 1).problems == []
    outcome = run(site, site.faults(), 500 * len(site.faults()))
    assert outcome.problems == []
    assert outcome.retries.total() > 0
    assert outcome.acknowledged - outcome.excused >= 1500


@pytest.mark.parametrize("kind", [RedisSite, SqliteSite])
def test_each_label_is_learned_once_through_every_kind_of_fault(kind, tmp_path):
    with kind(tmp_path, random.Random(0)) as site:
        assert_each_label_once(site)


@pytest.mark.parametrize(
    "kind", [SentinelSite, ClusterSite, pytest.param(EndpointSite, marks=pytest.mark.slow)]
)
def test_each_label_is_learned_once_through_failovers(kind, tmp_path):
    with kind(tmp_path, random.Random(0), certificates_in(tmp_path)) as site:
        assert_each_label_once(site)
        for server in site.servers:
            assert "hush" not in server.log.read_text()
            assert "Traceback" not in server.log.read_text()


def assert_corrections_hold(site, faults):
    corrections = correct(site, faults)
    assert corrections.problems == []
    assert len(corrections.operations) == len(OPERATIONS)
    assert {"from_start", "in_place", "challenger"} <= corrections.methods.keys()
    for server in site.servers:
        assert "Traceback" not in server.log.read_text()


def test_corrections_hold_through_lost_replies_and_a_restart_of_redis(tmp_path):
    with RedisSite(tmp_path, random.Random(0)) as site:
        site.start()
        assert_corrections_hold(site, [site.lose_replies_to_rebuilds, site.kill_redis])


@pytest.mark.slow
@pytest.mark.timeout(600)  # a killed server's leases must run out
@pytest.mark.parametrize("kind", [RedisSite, SqliteSite, SentinelSite, ClusterSite, EndpointSite])
def test_corrections_hold_through_every_kind_of_fault(kind, tmp_path):
    with kind(tmp_path, random.Random(0)) as site:
        site.start()
        assert_corrections_hold(site, site.faults_of_rebuilds())


def test_without_ids_labels_are_doubled(tmp_path):
    with RedisSite(tmp_path, random.Random(0)) as site:
        site.start()
        outcome = run(site, [site.lose_replies], 100, with_ids=False)
    assert any("doubled" in problem for problem in outcome.problems)


def test_without_a_synced_file_labels_are_lost(tmp_path):
    def crash_after_a_dump(traffic):
        ask(site.redis, "SAVE")
        traffic.wait_for_a_label()
        site.kill_redis(traffic)

    with RedisSite(tmp_path, random.Random(0)) as site:
        site.start(("--save", ""))
        outcome = run(site, [crash_after_a_dump], 100)
    assert any("labels were lost" in problem for problem in outcome.problems)
