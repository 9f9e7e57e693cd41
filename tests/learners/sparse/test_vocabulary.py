import pickle

import pytest

from learners import BOA, GDLC

# Of each length around the eight bytes that are compared at once, and alike but for their last.
NAMES = [f"{'n' * length}{last}" for length in range(20) for last in "ab\0"]


@pytest.mark.parametrize("kind", [GDLC, BOA])
def test_a_pickle_whose_names_were_hashed_in_another_way_still_knows_them(kind):
    learner, rows = kind(), [{name: 1} for name in NAMES]
    learner.learn_many(rows, [1, -1] * 30)
    scores = learner.score_many(rows)
    names = learner._weights.vector.names if kind is GDLC else learner._coordinates._vocabulary
    names.header["seed"] += 1
    assert not learner.score_many(rows).any()
    assert scores.all()
    assert (pickle.loads(pickle.dumps(learner)).score_many(rows) == scores).all()


def test_names_that_differ_in_one_byte_or_in_length_keep_their_own_weights():
    learner = GDLC(eta=1, lambda_=0)
    values = {name: number + 1 for number, name in enumerate(NAMES)}
    learner.learn_one(values, +1)
    assert learner.score_many([{name: 1} for name in NAMES] * 3).tolist() == [*values.values()] * 3
