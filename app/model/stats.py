"""A model's stats, as far as they follow from its state."""

from app.model.model import Model
from app.model.scoring.recent import CERTAIN
from app.schemas.replies import (
    DecisionStats,
    DriftStats,
    MemberStats,
    Problem,
    Stats,
    moment,
)


def stats_of(model: Model, name: str) -> Stats:
    """All but what rests on the store's counts and clock, which `with_traffic` adds."""
    counts, counters, footprint = model.scoreboard.counts, model.counters, model.learner.footprint()
    figures, problems = model.scoreboard.report()
    evicted_at = model.history.time_of_latest("eviction")
    return Stats(
        model=name,
        revision=model.cursor.position,
        labels=counts.labels,
        unlearned_labels=counts.unlearned_labels,
        amended_labels=counts.amended_labels,
        assumed_labels=counts.assumed_labels,
        reported_mistakes=counts.reported_mistakes,
        scored_predictions=model.scoreboard.scored_predictions,
        accuracy=figures.accuracy,
        nonzero_weights=model.learner.nonzero_weights,
        stored_features=footprint.stored_features,
        capped_weights=footprint.capped_weights,
        members=[MemberStats(*member) for member in model.learner.members()],
        positive_class=model.spec.positive_class,
        last_eviction=None if evicted_at is None else moment(evicted_at),
        skipped_events=counters.skipped_events,
        window=figures.window,
        baselines=figures.baselines,
        drift=DriftStats(
            model.spec.detector, model.drift_state, counters.drifts, counters.last_drift
        ),
        decisions=_decisions(model, problems) if model.spec.marks_for_review else None,
        contest=model.contest.stats(model.classifier) if model.contest else None,
        problems=problems,
    )


def _decisions(model: Model, problems: list[Problem]) -> DecisionStats:
    """All but the figures of the traffic, which `RecentMarks` adds."""
    spec, sureness = model.spec, model.scoreboard.sureness
    stats = DecisionStats(review_budget=spec.review_budget, target_precision=spec.target_precision)
    are_fair = not any(own.code in ("only_mistakes", "one_class") for own in problems)
    if are_fair and spec.review_budget:
        stats.flagged_precision = sureness.flagged_precision(spec.positive_index() or 0)
    if spec.target_precision:
        least = sureness.threshold(spec.target_precision)
        stats.confidence_threshold = None if least is None else least / CERTAIN
        stats.sure_accuracy = sureness.sure_accuracy() if are_fair else None
    return stats
