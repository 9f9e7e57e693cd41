"""What the stats say is wrong with a model, and what to do about it."""

import math
from statistics import fmean

from app.errors import quoted
from app.schemas.replies import Problem, ProblemCode, WindowStats

_MESSAGES: dict[ProblemCode, str] = {
    "one_class": (
        "All or nearly all recent labels are {name}. One class cannot show how good the model is, "
        "and until the default model has seen another, it flags only instances like those "
        "labelled. Send labels of the other classes too. If no report means that an instance was "
        "of the usual class, set on_expiry to that label."
    ),
    "sorted_labels": (
        "The labels come sorted by class, so their figures would not be those of mixed traffic. "
        "Shuffle them, or send them in the order in which their instances came."
    ),
    "only_mistakes": (
        "Few predictions get a label, and most of those were wrong, so it seems that only "
        "mistakes are reported. Watch reported_mistakes_per_prediction, or label a random sample. "
        "If this is a random sample, the model is worse than guessing: roll it back."
    ),
    "only_unsure": (
        "It seems that only predictions of which the model was unsure get a label, so their "
        "figures would understate it. To measure it, label a random sample instead."
    ),
    "only_one_answer": (
        "Nearly all recent labels are for predictions with one answer, so it seems that only "
        "flagged or only passed instances are reviewed. Label a random sample of all answers. If "
        "this is a random sample, the model has stopped giving other answers: check its "
        "probability_threshold and its features."
    ),
    "only_reviewed": (
        "Mostly the predictions that were marked for review get a label, so their figures would "
        "not be those of all traffic. Go by the figures under decisions, which allow for that."
    ),
    "late_labels": (
        "Many labels come without a waiting prediction, and differ from the fixed on_expiry "
        "label. If their predictions had expired, each was scored twice, with opposite labels. "
        "Set a longer label_ttl_seconds, with a max_pending to match, and send labels by id."
    ),
    "earlier_labels_unfair": (
        "Many earlier labels were sorted by class, late or no fair sample, so the overall accuracy "
        "is not shown. The recent labels are sound: go by the window."
    ),
    "no_better_than_baseline": (
        "The model is no better than always answering the commonest class. Check that the labels "
        "are right, and that the instances hold something that tells the classes apart."
    ),
    "no_recall": (
        "The model has missed all of the latest instances of {name}. Send features that set that "
        "class apart, raise its class_weights, or with two classes move probability_threshold."
    ),
    "evicting": (
        "Predictions were dropped before their time in the last day or so, and labels by id for "
        "them are refused. The model's events name the cause. Give the store more room, raise "
        "max_pending or max_pending_bytes, or shorten label_ttl_seconds."
    ),
}

_LEAST_LABELS, _LEAST_OF_OTHER_CLASSES = 100, 30
_LEAST_SKILL = 0.1  # of the way from guessing to finding every class in full


def problem(code: ProblemCode, class_key: str = "") -> Problem:
    return Problem(code, _MESSAGES[code].format(name=quoted(class_key)))


def is_no_better_than_baseline(window: WindowStats) -> bool:
    """A model that finds a rare class may be right less often than the baseline, and be of use."""
    if window.accuracy is None or window.size < _LEAST_LABELS:
        return False
    commonest = max(own.labels for own in window.classes.values())
    majority = commonest / window.size
    noise = 2 * math.sqrt(majority * (1 - majority) / window.size)
    if window.accuracy > majority + noise:
        return False
    if window.size - commonest < _LEAST_OF_OTHER_CLASSES:  # too few to judge their recall by
        return window.accuracy < majority / 2
    recalls = [own.recall for own in window.classes.values() if own.recall is not None]
    guessing = 1 / len(recalls)
    ranks_well = window.accuracy > majority - noise and (window.auc or 0) > 0.5 + _LEAST_SKILL
    return not ranks_well and fmean(recalls) < guessing + _LEAST_SKILL * (1 - guessing)
