from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from learners.metrics import Metrics

classes = st.integers(0, 1)


def test_figures_without_data_are_none():
    metrics = Metrics(2, 10)
    assert metrics.accuracy is metrics.majority_accuracy is metrics.last_label_accuracy is None


@given(st.lists(st.tuples(classes, classes), min_size=2), st.integers(1, 8), st.integers(1, 8))
def test_counts_match_a_recount(pairs, window, later_window):
    metrics = Metrics(2, window)
    for label, answer in pairs:
        metrics.record(label, answer)
        state, metrics = metrics.state(), Metrics(2, 1)
        metrics.restore(state)
    metrics.resize_window(later_window)

    labels, recent = [label for label, _ in pairs], pairs[-min(window, later_window) :]
    assert metrics.accuracy == sum(label == answer for label, answer in pairs) / len(pairs)
    assert metrics.majority_accuracy == max(labels.count(0), labels.count(1)) / len(pairs)
    assert metrics.last_label_accuracy == sum(a == b for a, b in pairwise(labels)) / (
        len(pairs) - 1
    )
    assert metrics.confusion == [[recent.count((y, answer)) for answer in (0, 1)] for y in (0, 1)]
