"""The part of the stats that needs the store's counts and clock, which a model does not have."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from app.model.scoring.metrics import ratio
from app.model.scoring.problems import problem
from app.model.scoring.selection import is_far_below
from app.model.scoring.window import counts_only, right_by_chance
from app.schemas.replies import Baselines, Stats, moment
from app.store.protocol import EVICTING_EVERY_SECONDS, Counts

# The store logs evictions only so often, so the next notice needs some time to come.
_EVICTION_IS_RECENT = timedelta(seconds=1.1 * EVICTING_EVERY_SECONDS)

_NEARLY_ALL = 0.97  # of the predictions, since the latest still wait for their labels


def with_traffic(stats: Stats, counts: Counts, now: int) -> Stats:
    """`now` is in microseconds since 1970."""
    fields: dict[str, Any] = counts._asdict()
    predictions, scored = counts.predictions, stats.scored_predictions
    stats = replace(
        stats,
        **fields,
        reported_mistakes_per_prediction=ratio(stats.reported_mistakes, predictions),
        # An import without its ids brings labels, and not the count of their predictions.
        coverage=None if scored is None or scored > predictions else ratio(scored, predictions),
    )
    if _has_only_mistakes_without_ids(stats):
        stats = _without_figures(stats)
    if stats.last_eviction and moment(now) - stats.last_eviction < _EVICTION_IS_RECENT:
        stats.problems = [*stats.problems, problem("evicting")]
    return stats


def _has_only_mistakes_without_ids(stats: Stats) -> bool:
    """Without serials, only the count of predictions tells reports from a model gone wrong.

    Nothing records how many labels came before the first prediction. So any shortfall of labels
    may be a large one that a warm-up hides, and it counts if the window is wrong enough.
    """
    window, labels = stats.window, stats.labels + stats.assumed_labels
    has_shortfall = labels < _NEARLY_ALL * stats.predictions
    if window.accuracy is None or window.coverage is not None or not has_shortfall:
        return False
    by_chance = right_by_chance(window)
    is_sparse = 2 * labels < stats.predictions
    right = round(window.accuracy * window.size)
    return is_far_below(right, by_chance) and (is_sparse or 2 * right < by_chance)


def _without_figures(stats: Stats) -> Stats:
    found = [problem("only_mistakes")]
    if contest := stats.contest:
        champion, challenger = (
            replace(own, accuracy=None, window=counts_only(own.window))
            for own in (contest.champion, contest.challenger)
        )
        contest = replace(contest, champion=champion, challenger=challenger, problems=found)
    return replace(
        stats,
        accuracy=None,
        baselines=Baselines(None, None),
        window=counts_only(stats.window),
        contest=contest,
        problems=found,
    )
