"""/metrics, in Prometheus's text format.

The figures of models come from the store, so every worker gives the same. Those of requests are
shared between a server's workers through files, in the folder that `serve` names for them.
"""

import os
from collections.abc import Callable, Iterator, Sequence

from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.models.answers import Stats

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

request_seconds = Histogram(
    "driftline_request_seconds",
    "The time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
    registry=None,
)

# Gauges, all: a rollback takes most of them back, which would pass for a counter's restart.
_FIGURES: dict[str, tuple[str, Callable[[Stats], float | None]]] = {
    "revision": ("Events so far.", lambda s: s.revision),
    "predictions": ("Answers given.", lambda s: s.predictions),
    "labels": ("Labels scored.", lambda s: s.labels),
    "accuracy": ("Online accuracy over all labels.", lambda s: s.accuracy),
    "window_labels": ("Labels in the window.", lambda s: s.window.size),
    "window_accuracy": ("Accuracy in the window.", lambda s: s.window.accuracy),
    "window_f1": ("F1 in the window.", lambda s: s.window.f1),
    "window_log_loss": ("Log loss in the window.", lambda s: s.window.log_loss),
    "majority_accuracy": ("That of always the commonest class.", lambda s: s.baselines.majority),
    "nonzero_weights": ("Weights that are not 0.", lambda s: s.nonzero_weights),
    "drifts": ("Drifts found.", lambda s: s.drift.count),
    "reported_mistakes": ("Labels that contradict an answer.", lambda s: s.reported_mistakes),
    "pending": ("Predictions that wait for a label.", lambda s: s.pending),
    "expired": ("Predictions that waited too long.", lambda s: s.expired),
    "evicted": ("Predictions that gave way to newer ones.", lambda s: s.evicted),
    "skipped_events": ("Stored events that could not be read.", lambda s: s.skipped_events),
}


class _Scrape(Collector):
    def __init__(self, models: Sequence[Stats] | None) -> None:
        self._models = models

    def collect(self) -> Iterator[Metric]:
        is_up = self._models is not None
        yield GaugeMetricFamily("driftline_store_up", "Whether the store answers.", is_up)
        for name, (description, figure) in _FIGURES.items():
            family = GaugeMetricFamily(f"driftline_model_{name}", description, labels=["model"])
            for stats in self._models or ():
                if (value := figure(stats)) is not None:
                    family.add_metric([stats.model], value)
            yield family


def exposition(models: Sequence[Stats] | None) -> bytes:
    """Without models, the store is away."""
    registry = CollectorRegistry()
    registry.register(_Scrape(models))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(request_seconds)
    return generate_latest(registry)
