"""One seed of `make paper`."""

import pytest

from benchmarks import paper
from benchmarks.data import drifting_news, paper_set
from driftline import Client

pytestmark = [pytest.mark.data, pytest.mark.timeout(400)]


@pytest.fixture
def client(redis_server):
    with Client(redis_server.url) as client:
        yield client


@pytest.mark.parametrize("row", paper.TABLE_VI, ids=lambda row: row.name)
def test_table_vi(client, row):
    weights, accuracy = paper.table_vi_run(client, row, seed=0)
    assert weights == pytest.approx(row.weights.mean, abs=3 * row.weights.deviation)
    assert accuracy == pytest.approx(row.accuracy.mean, abs=3 * row.accuracy.deviation)


def test_ddm_sees_the_three_drifts_and_gains_five_points(client):
    stream = drifting_news(paper_set("20ng"), concepts=4, swaps=3, seed=0)
    plain, _ = paper.drift_run(client, "plain", stream, with_ddm=False)
    wrapped, drifts = paper.drift_run(client, "wrapped", stream, with_ddm=True)
    assert wrapped["accuracy"] >= plain["accuracy"] + 0.05
    for change in (1140, 2280, 3420):
        assert any(change < row < change + 200 for row in drifts)
