import pytest

from app.errors import IdConflict
from app.features.flattening import featurize
from app.model.watching.sampler import MOST_BYTES, MOST_SAMPLES, Sampler
from app.schemas.items import PredictItem
from app.schemas.replies import Prediction

ROW = featurize({"a": 1, "b": 2}, None)


def sampled(item, count, at_once=1):
    """Each answer's revision is its number."""
    sampler = Sampler()
    for start in range(0, count, at_once):
        answers = [Prediction("m", None, 1, 0, {"1": 1}, start + n) for n in range(at_once)]
        sampler.note([item] * at_once, answers, lambda: 0)
    return sampler


def test_singles_and_batches_give_the_same_quarter():
    singles, batches = (sampled(PredictItem(None, ROW), 1000, size).take() for size in (1, 125))
    assert singles == batches
    assert len(singles) == pytest.approx(250, abs=15)


def test_heavy_traffic_is_thinned_but_not_its_latest_500():
    numbers = [own.revision for own in sampled(PredictItem(None, ROW), 20_000, 500).take()]
    assert len(numbers) <= MOST_SAMPLES
    assert sum(number >= 19_500 for number in numbers) > 110
    assert sum(number < 18_400 for number in numbers) > 20


def test_large_rows_take_bounded_memory():
    row = featurize([1.5] * 50_000, None)
    sampler = sampled(PredictItem(None, row), 100)
    assert 0 < sampler.nbytes == len(sampler) * row.nbytes <= MOST_BYTES


def test_only_probes_of_one_column_and_failures_are_left_out():
    column = featurize({"shop": ["a", "b"]}, None)
    assert not sampled(PredictItem(None, column, remember=False, explain=True), 100)
    assert sampled(PredictItem(None, column, remember=False), 100)
    assert sampled(PredictItem(None, ROW, remember=False, explain=True), 100)
    (sampler := Sampler()).note([PredictItem("x", ROW)] * 9, [IdConflict("")] * 9, lambda: 0)
    assert not sampler
