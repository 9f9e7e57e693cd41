import numpy as np
import pytest

from learners import FOBOS, GDLC, OFS, SALC, SPA, ProjL1, TrunGrad
from learners.registry import LEARNERS
from tests.support.streams import drifting_stream

WEIGHABLE = [kind for kind, learner in LEARNERS.items() if learner.takes_row_weights]


@pytest.mark.parametrize("kind", [SALC, GDLC, TrunGrad, FOBOS, ProjL1, OFS, SPA])
def test_a_weight_lengthens_the_step_and_leaves_the_margin(kind):
    learner, step = kind(), 1 if kind is SPA else 0.01
    learner.learn_one({"a": 1}, 1, weight=60)
    assert learner.weights() == pytest.approx({"a": 60 * step}, rel=1e-3)
    learner.learn_one({"a": 1, "b": 1}, 1, weight=5)  # inside the margin, though 5 × 0.6 is not
    assert ("b" in learner.weights()) == (kind is not SPA)


@pytest.mark.parametrize("kind", WEIGHABLE)
def test_weighing_a_rare_class_up_raises_its_recall(kind):
    chance = np.random.default_rng(0)
    ys = np.where(chance.random(4000) < 0.05, 1, -1)
    xs = [{"one": 1, "x": chance.normal(0.7 * y)} for y in ys]
    plain, weighted = (
        np.mean(LEARNERS[kind]().learn_many(xs, ys, np.where(ys > 0, weight, 1))[ys > 0] > 0)
        for weight in (1, 19)
    )
    assert weighted > plain + 0.1


@pytest.mark.parametrize("kind", WEIGHABLE)
def test_extreme_weights_give_finite_results(kind):
    learner, (xs, ys) = LEARNERS[kind](), drifting_stream(300)
    xs[::7] = [{name: 1e30 * value / 2 for name, value in x.items()} for x in xs[::7]]
    scores = learner.learn_many(xs, ys, [1e6, 1e-6, 1] * 100)
    assert np.isfinite([*scores, *learner.weights().values()]).all()


@pytest.mark.parametrize(
    ("kind", "weights", "message"),
    [
        ("salc", [0], "from 1e-06 to 1e\\+06, not 0"),
        ("salc", [np.nan], "not nan"),
        ("salc", [1, 1], "expected 1 weights"),
        ("boa", [2], "BOA takes no weights"),
    ],
)
def test_a_bad_weight_is_named(kind, weights, message):
    with pytest.raises(ValueError, match=message):
        LEARNERS[kind]().learn_many([{"a": 1}], [1], weights)
