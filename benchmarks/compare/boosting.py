"""LightGBM, fitted again on a schedule."""

from typing import Any

import lightgbm
import pandas as pd

from benchmarks.compare.schedules import Round, play
from benchmarks.compare.streams import Stream
from learners.kernels.arrays import Floats, Integers

# Without it, a class that has only a few rows gets leaves that are far too large.
PENALTY = {"reg_lambda": 1}


def scores(stream: Stream, rounds: list[Round], **options: Any) -> Floats:
    """Probabilities by asked row and class. `options` are LightGBM's."""
    table = _table_of(stream)

    def fit_and_score(own: Round, labels: Integers) -> Any:
        model = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, random_state=0, **options)
        return model.fit(table.iloc[own.taught], labels).predict_proba(table.iloc[own.asked])

    return play(stream, rounds, fit_and_score).clip(min=0)


def _table_of(stream: Stream) -> Any:
    table = pd.DataFrame([x["features"] for x in stream.instances])
    if "time" in table:  # as a category it would never recur
        time = pd.to_datetime(table.pop("time"))
        table["hour"], table["weekday"] = time.dt.hour, time.dt.day_of_week
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    return table.set_axis(range(table.shape[1]), axis=1)  # it refuses some punctuation in names
