"""What a model's workers keep together to notice shifts, and how each adds its tally to it.

A window is learned as usual only after it has been judged as the newer and as the older of a pair.
"""

from itertools import pairwise

import msgspec
import numpy as np

from app.model.watching import wording
from app.model.watching.gauges import WINDOW, Gauges, Window
from app.model.watching.judging import judge
from app.model.watching.tally import Tally
from app.model.watching.traffic import StoredTraffic, Traffic
from app.schemas.replies import Shift
from learners.kernels.arrays import Flags

_HOUR = 3600 * 10**6

# A shift becomes the new normal, and a period ends, after both so many windows and so long a time.
_LONG_RUN = 60  # about 10,000 predictions
_SHIFT_LASTS, _PERIOD_LASTS = _HOUR, 8 * 24 * _HOUR

_FAST_GROWTH = 1.15  # of the model's revision, within two windows


class CurrentShifts(msgspec.Struct):
    """The part of a stored `Watch` that the stats need."""

    shifts: list[Shift] = []


class _Span(msgspec.Struct):
    start: int = 0
    windows: int = 0  # that have been learned since


class Watch(CurrentShifts):
    traffic: StoredTraffic = msgspec.field(default_factory=StoredTraffic)
    revision: int = 0  # the highest of any tally
    edition: int | None = None  # of the model at that revision
    life: _Span = msgspec.field(default_factory=_Span)
    same_model: _Span = msgspec.field(default_factory=_Span)
    period: _Span = msgspec.field(default_factory=_Span)

    def fold(self, tally: Tally, now: int) -> list[str]:
        """Take in a worker's tally. Return the details of the events to log: one, or none."""
        traffic = Traffic(self.traffic)
        self._pull_back_times(traffic, now)
        is_new = traffic.add(tally)
        gauges, begun = traffic.gauges, list[wording.Finding]()
        self._start(gauges, is_new)
        if tally.revision >= self.revision:
            if self.edition not in (None, tally.edition):
                self._follow_model(gauges, now)
            self.revision, self.edition = tally.revision, tally.edition

        windows = traffic.take_windows(keep=2)
        for older, newer in pairwise(windows):
            if newer.last_revision > _FAST_GROWTH * older.first_revision:
                self._follow_model(gauges, newer.start)
            begun += wording.findings(traffic, judge(gauges, older, newer))
            if newer is not windows[-1]:
                self._learn(gauges, older)

        self._start_period_if_due(traffic, now)
        traffic.drop_passing_gauges()
        current = wording.findings(traffic, traffic.gauges.records["since"] > 0)
        self.traffic, self.shifts = traffic.stored(), wording.listed(current)
        return wording.details(begun)

    def _pull_back_times(self, traffic: Traffic, now: int) -> None:
        """Or what a worker with a wrong clock has left would stay the newest for long."""
        traffic.pull_back_times(now)
        for span in (self.same_model, self.period):
            span.start = min(span.start, now)

    def _start(self, gauges: Gauges, is_new: Flags) -> None:
        """A field or a class that had no gauge had no share of the earlier windows."""
        if is_new.any():
            own, rule = gauges.records, gauges.rule
            windows = np.where(rule["follows_model"], self.same_model.windows, self.life.windows)
            own["windows"][is_new] = (windows * rule["counts_rows"])[is_new].clip(max=_LONG_RUN)
            own["readings"][is_new] = WINDOW * own["windows"][is_new]
            own["learns_after"][is_new & rule["follows_model"]] = self.same_model.start

    def _follow_model(self, gauges: Gauges, changed_at: int) -> None:
        """Another model gives other answers, which says nothing of the traffic."""
        self.same_model = _Span(max(changed_at, self.same_model.start))
        gauges.restart(gauges.rule["follows_model"], self.same_model.start)

    def _learn(self, gauges: Gauges, window: Window) -> None:
        gauges.learn(window)
        for span in (self.life, self.same_model, self.period):
            span.windows += window.start > span.start
        own = gauges.records
        if (is_shifted := own["since"] > 0).any():
            own["shifted_windows"] += is_shifted
            has_lasted = is_shifted & (window.start - own["since"] >= _SHIFT_LASTS)
            gauges.restart(has_lasted & (own["shifted_windows"] >= _LONG_RUN), window.start)

    def _start_period_if_due(self, traffic: Traffic, now: int) -> None:
        """The usual range is that of two periods, so it has the last week's and yet forgets."""
        period = self.period
        period.start = period.start or now
        if period.windows >= _LONG_RUN and now - period.start >= _PERIOD_LASTS:
            own = traffic.gauges.records
            traffic.keep((own["seen_at"] >= period.start) | (own["since"] > 0))
            traffic.gauges.start_period()
            self.period = _Span(now)
