"""The default model under the labels that real users give: `make compare`'s, on made-up data."""

import functools

import numpy as np
import pytest

from benchmarks.in_process import InProcess
from benchmarks.real_labels import conditions, generated
from benchmarks.real_labels.conditions import Split
from benchmarks.real_labels.naive_bayes import NaiveBayes

STREAMS = {
    "mails": generated.mails,
    "amounts": generated.amounts,
    "close amounts": functools.partial(generated.amounts, apart=2.5),
}
every_stream = pytest.mark.parametrize("name", STREAMS)
with_and_without_ids = pytest.mark.parametrize("by_id", [True, False])


@functools.cache
def data(name):
    return Split.of(STREAMS[name](5000, seed=0), seed=0)


@every_stream
@with_and_without_ids
def test_reports_of_missed_positives_spare_the_negatives(name, by_id):
    negatives, recall = conditions.missed_positives(InProcess, data(name), by_id=by_id)
    assert negatives <= 1
    assert recall <= 0.7  # one of the positives


@every_stream
@pytest.mark.parametrize("share", [0.005, 0.02])
def test_spot_checks_among_those_reports_change_nothing(name, share):
    assert conditions.missed_positives(InProcess, data(name), checked=share)[0] <= 1


@every_stream
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"class_weights": {"1": 10}},
        {"class_weights": {"0": 1e6}},
        {"probability_threshold": 0.9},
    ],
    ids=str,
)
def test_ten_wrong_labels_cost_little(name, fields):
    assert conditions.ten_wrong_labels(InProcess, data(name), **fields) <= 2


@every_stream
@pytest.mark.parametrize("past", ["sorted", "reversed", "one light label"])
def test_an_unsteady_past_is_forgotten_after_the_steady_labels(name, past):
    def make():
        model, first = InProcess(), data(name).live.at(np.arange(1000, 1300))
        if past == "sorted":
            first = first.at(np.argsort(first.truth))
        elif past == "reversed":
            first = first._replace(truth=1 - first.truth)
        else:
            model.teach(first.instances[:1], first.truth[:1], weight=1e-6)
        model.teach(first.instances, first.truth)
        return model

    assert conditions.ten_wrong_labels(make, data(name)) <= 2


@every_stream
@with_and_without_ids
@pytest.mark.parametrize("batch", [5, 500])
def test_reported_mistakes_do_no_harm(name, by_id, batch):
    assert conditions.mistakes(InProcess, data(name), batch=batch, by_id=by_id) <= 0.5


@every_stream
@with_and_without_ids
def test_a_true_reversal_is_followed(name, by_id):
    assert conditions.reversal(InProcess, data(name), by_id=by_id) <= 1


@every_stream
def test_labels_of_one_class_flag_nothing_unrelated(name):
    assert conditions.one_class(InProcess, data(name)) <= 1


@every_stream
def test_a_sorted_file_is_as_good_as_a_shuffled_one(name):
    assert conditions.sorted_file(InProcess, data(name)) <= 1


def test_numbers_may_be_strings_or_sentinels():
    assert conditions.numbers_as_strings(InProcess, data("amounts")) == 0
    assert conditions.sentinels(InProcess, data("amounts")) <= 2


def test_frauds_that_are_reported_early_help_at_once_and_skew_nothing():
    class Deaf(InProcess):
        def report(self, served, labels):
            pass

    payments, timing = generated.payments(30_000, seed=0), {"wait": 4000, "scored": 10_000}
    precision, mean_over_rate = conditions.early_frauds(InProcess, payments, **timing)
    assert precision > conditions.early_frauds(Deaf, payments, **timing)[0] + 1
    assert mean_over_rate == pytest.approx(1, abs=0.2)


def test_the_conditions_can_hurt():
    mails = generated.mails(2400, seed=0)
    bayes, split = functools.partial(NaiveBayes, mails), Split.of(mails, seed=0)
    assert conditions.ten_wrong_labels(bayes, split) > 20
    assert conditions.one_class(bayes, split) > 90
    assert conditions.reversal(bayes, split) > 50
