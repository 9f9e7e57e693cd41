"""One seed of `make paper`."""

import pytest

from benchmarks import paper
from benchmarks.published import STATIONARY
from driftline import Client

pytestmark = [pytest.mark.data, pytest.mark.slow, pytest.mark.timeout(400)]


@pytest.fixture
def client(redis_server):
    with Client(redis_server.url) as client:
        yield client


@pytest.mark.parametrize("name", paper.TABLE_VI_ROWS)
def test_table_vi(client, name):
    weights, accuracy = paper.table_vi_run(client, name, seed=0)
    row = STATIONARY[name].table_vi[paper.TABLE_VI_ROWS[name]]
    assert weights == pytest.approx(row.weights.mean, abs=3 * row.weights.deviation)
    assert accuracy == pytest.approx(row.accuracy.mean, abs=3 * row.accuracy.deviation)


def test_ddm_sees_the_three_drifts_and_gains_five_points(client):
    plain, _ = paper.drift_run(client, "plain", seed=0, with_ddm=False)
    wrapped, drifts = paper.drift_run(client, "wrapped", seed=0, with_ddm=True)
    assert wrapped["accuracy"] >= plain["accuracy"] + 0.05
    for change in (1140, 2280, 3420):
        assert any(change < row < change + 200 for row in drifts)
