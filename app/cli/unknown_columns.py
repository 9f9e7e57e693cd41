"""Warning that a file has columns that a model has not learned from."""

from itertools import islice
from typing import Any

from app.cli.output import note
from app.cli.readers import DataFile
from app.cli.readers.columns import listed
from driftline import Client, DriftlineError
from learners.scaling.scaler import INTERCEPT

_SAMPLE_ROWS, _MOST_COLUMNS, _MOST_CATEGORIES = 200, 100, 20
_ADVICE = "Check the names' letter case, and the flags."


def warn_if_unknown_to_model(client: Client, model: str, file: DataFile) -> None:
    """Predict on each column alone, and warn of those that add nothing to the score."""
    probes = {name: probe for name, values in _columns(file).items() if (probe := _probe(values))}
    items = [{"features": {name: probe}} for name, probe in probes.items()]
    try:
        results: Any = client.predict_batch(model, items, remember=False, explain=True)["results"]
    except DriftlineError as error:
        if error.code == "forbidden":  # a key for teaching need not have the scope to predict
            return
        raise
    unknown = [
        name
        for name, result in zip(probes, results, strict=True)
        if all(term["feature"] == INTERCEPT for term in result["explanation"]["features"])
    ]
    if unknown:
        note(f"The model has no weight for: {listed(unknown)}. {_ADVICE}")


def warn_if_only_in_test(train: DataFile, test: DataFile) -> None:
    learned = {name for features in _sample(train) for name in features}
    if unknown := [name for name in _columns(test) if name not in learned]:
        note(f"Only {test.source.name} has: {listed(unknown)}. {_ADVICE}")


def _sample(file: DataFile) -> list[dict[str, Any]]:
    rows = (record.item.get("features") for record in islice(file.records(), _SAMPLE_ROWS))
    return [features for features in rows if isinstance(features, dict)]


def _columns(file: DataFile) -> dict[str, list[Any]]:
    """Return the values of each feature that all sampled rows have. Sparse files have few."""
    first, *others = _sample(file) or [{}]
    names = (name for name in first if all(name in row for row in others))
    return {name: [row[name] for row in (first, *others)] for name in islice(names, _MOST_COLUMNS)}


def _probe(values: list[Any]) -> Any:
    """Choose what to send for a column: its first categories, or else its largest number."""
    if categories := [value for value in values if isinstance(value, str)]:
        return list(dict.fromkeys(categories))[:_MOST_CATEGORIES]
    return max((value for value in values if isinstance(value, int | float)), key=abs, default=None)
