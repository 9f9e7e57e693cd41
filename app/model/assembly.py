"""Putting together the learner that a spec describes."""

from app.schemas.spec import Spec
from learners import Auto, Learner, Retraining, Scaled
from learners.auto.many.learner import ManyAuto
from learners.derived.calendar import Dated
from learners.derived.fragments import Fragmented
from learners.ensemble.learner import Ensemble
from learners.multiclass.one_vs_rest import OneVsRest


def new_learner(spec: Spec) -> Learner:
    """Only `auto` gets derived features and other members: a named algorithm is that algorithm."""
    learner: Learner = spec.learner.build(max_weights=spec.max_weights)
    classes, cap, is_auto = len(spec.classes), spec.max_weights, isinstance(learner, Auto)
    if classes > 2 and is_auto:
        learner = ManyAuto(classes, cap)
    elif classes > 2:
        learner = OneVsRest([learner.fresh() for _ in spec.classes], cap)
    if spec.drift:
        learner = Retraining(learner, spec.drift.build())
    if spec.preprocess == "none":
        return learner
    if not is_auto:
        return Scaled(learner, max_weights=cap)
    return Dated(Scaled(Ensemble(Fragmented(learner), classes, cap), max_weights=cap))
