"""A quick, seeded slice of `make reproduce`."""

import numpy as np
import pytest

from benchmarks.data import TABLE_II, drifting_news
from benchmarks.published import STATIONARY, TABLE_III, TABLE_IV, Figure
from benchmarks.reproduce import detectors, drifting, fast_rates, regret, sparsity, step_sizes
from benchmarks.reproduce.lab import Plan
from benchmarks.reproduce.plots import accuracy_at

PLAN = Plan(bit_streams=200)


@pytest.mark.data
@pytest.mark.parametrize(
    "name",
    ["dexter", *(pytest.param(n, marks=pytest.mark.slow) for n in ("arcene", "basehock", "pcmac"))],
)
def test_the_sparsest_row_of_table_vi(name):
    c, paper = max(STATIONARY[name].table_vi.items())
    assert sparsity.is_close(sparsity.outcome([sparsity.run(PLAN, name, c, 0)]), paper)


@pytest.mark.data
@pytest.mark.parametrize(
    ("group", "passes", "paper"),
    [("zeroDt", 5, TABLE_III[5]), ("threeDtSix", 1, TABLE_IV["threeDtSix"])],
)
def test_a_row_of_tables_iii_and_iv(group, passes, paper):
    runs = [step_sizes.best_accuracies(PLAN, group, seed, passes)[-1] for seed in range(3)]
    *ours, _ = map(Figure.of, np.transpose(runs))
    assert all(map(step_sizes.is_close, ours, paper))
    assert step_sizes.METHODS[ours.index(max(ours))] == "η"


@pytest.mark.data
def test_salc_with_ddm_leads_at_a_thousand_weights():
    curves = drifting.curves(PLAN, "threeDtFour", seed=0)
    accuracies = {name: accuracy_at(curve, 1000) for name, curve in curves.items()}
    assert not np.isnan([*accuracies.values()]).any()
    assert max(accuracies, key=accuracies.get) == "SALC + DDM"


@pytest.mark.data
@pytest.mark.parametrize("group", TABLE_II)
def test_a_stream_changes_its_mind_on_the_stated_share_of_rows(group):
    (concepts, swaps), quiet = TABLE_II[group], drifting_news("zeroDt", seed=1)
    stream = drifting_news(group, seed=1)
    assert (stream.xs != quiet.xs).nnz == 0
    assert len(stream.ys) == 4560
    first, *later = np.array_split(stream.ys != quiet.ys, concepts)
    assert not first.any()
    assert not later or later[0].mean() == pytest.approx(swaps / 3, abs=0.04)


@pytest.mark.parametrize("concepts", [1, 8])
@pytest.mark.parametrize("method", regret.METHODS)
def test_the_bounds_on_shifting_regret(method, concepts):
    problem = regret.Problem.drifting(concepts, seed=0, rounds=600)
    assert (regret.regrets(method, problem) <= regret.bounds(problem)[method]).all()


def test_the_printed_bound_for_a_falling_step_is_false_and_the_corrected_one_holds():
    found = regret.regrets("η/√t", regret.COUNTEREXAMPLE)[-1]
    bounds = regret.bounds(regret.COUNTEREXAMPLE)
    assert (found, bounds["printed"][-1]) == pytest.approx((10.507, 4), abs=1e-3)
    assert found <= bounds["η/√t"][-1]


@pytest.mark.slow
def test_saboa_ends_well_ahead_of_boa_on_the_corners():
    saboa, boa = (fast_rates.excess_risks(PLAN, method, 6, seed=0) for method in ("SABOA", "BOA"))
    assert 0 < saboa[-1] < 0.7 * boa[-1]
    assert fast_rates.slope(saboa) < fast_rates.slope(boa)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
def test_the_default_detectors_are_mostly_quiet_where_the_published_one_is_not(rate):
    shares = {d: detectors.false_alarm_share(PLAN, d, 5000, rate) for d in detectors.DETECTORS}
    assert shares["ADWIN"] <= 0.02
    assert shares["DDM"] <= 0.1 < 0.2 <= shares["DDM as published"]


@pytest.mark.parametrize("name", detectors.DETECTORS)
def test_every_detector_finds_a_tripled_error(name):
    assert detectors.median_delay(PLAN, name, 1000, 0.1, 0.3) < 150
