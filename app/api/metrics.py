"""/metrics, in Prometheus's text format.

The figures of models come from the store, so every worker gives the same. Those of requests are
shared between a server's workers.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from app.api.timings import BUCKETS, Timings
from app.schemas.replies import ProblemCode, Stats

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SHIFTED_FIELDS = 10  # the most series of a model that name a field, since callers choose those
_SHIFTS_WITHOUT_A_FIELD = [(kind, "") for kind in ("unknown", "classes", "scores")]

# All are gauges, because a rollback lowers most of them, which would look like a counter reset.
_FIGURES: dict[str, tuple[str, Callable[[Stats], float | None]]] = {
    "revision": ("Events so far.", lambda s: s.revision),
    "predictions": ("Answers given.", lambda s: s.predictions),
    "labels": ("Labels received.", lambda s: s.labels),
    "accuracy": ("Online accuracy over all labels.", lambda s: s.accuracy),
    "coverage": ("The share of predictions that were scored.", lambda s: s.coverage),
    "window_coverage": ("That share in the window.", lambda s: s.window.coverage),
    "window_labels": ("Labels in the window.", lambda s: s.window.size),
    "window_accuracy": ("Accuracy in the window.", lambda s: s.window.accuracy),
    "window_f1": ("F1 in the window.", lambda s: s.window.f1),
    "window_log_loss": ("Log loss in the window.", lambda s: s.window.log_loss),
    "majority_accuracy": ("That of always the commonest class.", lambda s: s.baselines.majority),
    "nonzero_weights": ("Weights that are not 0.", lambda s: s.nonzero_weights),
    "drifts": ("Drifts found.", lambda s: s.drift.count),
    "shifts": ("Shifts in the traffic that the stats list.", lambda s: len(s.shifts)),
    "reported_mistakes": ("Labels that contradict an answer.", lambda s: s.reported_mistakes),
    "pending": ("Predictions that wait for a label.", lambda s: s.pending),
    "held": ("Labels that wait for their prediction to expire.", lambda s: s.held),
    "examples": ("Labelled examples that are kept.", lambda s: s.examples),
    "expired": ("Predictions that waited too long.", lambda s: s.expired),
    "evicted": ("Predictions that went early, for room or a limit.", lambda s: s.evicted),
    "skipped_events": ("Stored events that could not be read.", lambda s: s.skipped_events),
}

_DECISIONS = {
    "review_budget": "The share of the traffic that is to be flagged.",
    "probability_threshold": "The probability above which that share lies.",
    "flagged_share": "The share of recent predictions that were flagged.",
    "flagged_precision": "The share of the positive class among the flagged.",
    "target_precision": "The share of the sure answers that is to be right.",
    "confidence_threshold": "The least confidence that counts as sure.",
    "sure_share": "The share of recent predictions that were not unsure.",
    "sure_accuracy": "The accuracy of the answers that were served as sure.",
}


def _decision(name: str) -> Callable[[Stats], float | None]:
    return lambda stats: getattr(stats.decisions, name) if stats.decisions else None


_FIGURES |= {name: (description, _decision(name)) for name, description in _DECISIONS.items()}


class _Scrape(Collector):
    def __init__(self, models: Sequence[Stats] | None, timings: Timings) -> None:
        self._models = models
        self._timings = timings

    def collect(self) -> Iterator[Metric]:
        is_up = self._models is not None
        yield GaugeMetricFamily("driftline_store_up", "Whether the store answers.", is_up)
        for name, (description, figure) in _FIGURES.items():
            family = GaugeMetricFamily(f"driftline_model_{name}", description, labels=["model"])
            for stats in self._models or ():
                if (value := figure(stats)) is not None:
                    family.add_metric([stats.model], value)
            yield family
        yield self._problems()
        yield self._shifts()
        yield self._request_seconds()

    def _problems(self) -> Metric:
        family = GaugeMetricFamily(
            "driftline_model_problem", "Whether the stats list a problem.", labels=["model", "code"]
        )
        for stats in self._models or ():
            found = {problem.code for problem in stats.problems}
            for code in get_args(ProblemCode):
                family.add_metric([stats.model, code], code in found)
        return family

    def _shifts(self) -> Metric:
        family = GaugeMetricFamily(
            "driftline_model_shift",
            "Whether the stats list a shift.",
            labels=["model", "kind", "field"],
        )
        for stats in self._models or ():
            found = [(shift.kind, shift.field or "") for shift in stats.shifts]
            of_fields = [own for own in found if own[1]][:_SHIFTED_FIELDS]
            for own in dict.fromkeys([*of_fields, *_SHIFTS_WITHOUT_A_FIELD]):
                family.add_metric([stats.model, *own], own in found)
        return family

    def _request_seconds(self) -> Metric:
        family = HistogramMetricFamily(
            "driftline_request_seconds",
            "The time to answer a request.",
            labels=["method", "route", "status"],
        )
        for series, figures in self._timings.totals().items():
            buckets = zip(map(floatToGoString, BUCKETS), figures[:-1].cumsum(), strict=True)
            family.add_metric(series, list(buckets), figures[-1])
        return family


def exposition(models: Sequence[Stats] | None, timings: Timings) -> bytes:
    """Render the metrics. `models` is None when the store is unavailable."""
    registry = CollectorRegistry()
    registry.register(_Scrape(models, timings))
    return generate_latest(registry)
