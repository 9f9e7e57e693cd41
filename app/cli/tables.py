"""The tables that commands print."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from app.cli.output import printable
from app.schemas.classes import abridged
from driftline import Problem, Stats
from driftline.replies import MemberStats, Shift

_NO_MODELS = "No models yet. Create one with PUT /models/NAME."
_MOST_CLASSES = 100
_MOST_PAIRS = 10
_DECISIONS = {
    "review_budget": "review budget",
    "probability_threshold": "  flagged from a probability of",
    "flagged_share": "  share flagged",
    "flagged_precision": "  precision of the flagged",
    "target_precision": "target precision",
    "confidence_threshold": "  unsure below a confidence of",
    "sure_share": "  coverage: share of sure answers",
    "sure_accuracy": "  accuracy at that coverage",
}


class Remark(str):
    """A sentence among the figures. It is printed below their table instead of in a cell."""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _decimal(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:.3f}"


def table(words: Sequence[str], numbers: Sequence[str], rows: Iterable[Iterable[object]]) -> Table:
    columns = [Column(header, overflow="fold") for header in words]
    columns += [Column(header, justify="right", overflow="fold") for header in numbers]
    result = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        result.add_row(*(f"{cell:,}" if type(cell) is int else printable(cell) for cell in row))
    return result


def of_specs(specs: Sequence[Mapping[str, Any]]) -> Table | str:
    def learner(kind: str, **parameters: object) -> str:
        return " ".join([kind, *(f"{k}={v}" for k, v in parameters.items() if v is not None)])

    rows = (
        (
            spec["name"],
            learner(**spec["learner"]),
            spec["drift"]["kind"] if spec["drift"] else "-",
            abridged(spec["classes"]),
        )
        for spec in specs
    )
    return table(["model", "learner", "drift", "classes"], [], rows) if specs else _NO_MODELS


def of_all_stats(every: Sequence[Stats]) -> RenderableType:
    rows = (
        (
            stats["model"],
            stats["labels"],
            percent(stats["accuracy"]),
            percent(stats["window"]["accuracy"]),
            percent(stats["baselines"]["majority"]),
            stats["nonzero_weights"],
            drifts(stats),
        )
        for stats in every
    )
    if not every:
        return _NO_MODELS
    numbers = ["labels", "accuracy", "recent", "majority", "‖w‖₀", "drifts"]
    # Another column would not fit a terminal.
    troubled = [
        (stats["model"], ", ".join(problem["code"] for problem in _problems(stats)))
        for stats in every
        if _problems(stats)
    ]
    listing = table(["model"], numbers, rows)
    return Group(listing, table(["model", "problems"], [], troubled)) if troubled else listing


def _problems(stats: Stats) -> list[Problem]:
    return stats.get("problems", [])  # an older server has none


def drifts(stats: Stats) -> int | str:
    return stats["drift"]["count"] if stats["drift"]["detector"] else "-"


def _member(member: MemberStats) -> str:
    held = f", {member['rows']:,} rows" if member["rows"] else ""
    return f"weight {member['weight']:.2f}{held}"


def figures(stats: Stats) -> dict[str, object]:
    window, positive = stats["window"], stats["positive_class"]
    members = stats.get("members", [])  # an older server has none
    of_whom = ", mean of the classes" if positive is None else f" for {positive}"
    recent = f"last {window['size']:,}" if window["size"] else "recent"
    return {
        "labels": stats["labels"],
        "online accuracy": percent(stats["accuracy"]),
        "  share of all predictions": percent(stats.get("coverage")),
        "  baseline: majority": percent(stats["baselines"]["majority"]),
        "  baseline: last label": percent(stats["baselines"]["last_label"]),
        f"accuracy, {recent}": percent(window["accuracy"]),
        "  share of their predictions": percent(window.get("coverage")),
        f"  precision{of_whom}": percent(window["precision"]),
        f"  recall{of_whom}": percent(window["recall"]),
        "  log loss": _decimal(window["log_loss"]),
        "  AUC": _decimal(window["auc"]),
        "  average precision": _decimal(window["average_precision"]),
        "‖w‖₀": stats["nonzero_weights"],
        **{f"member: {own['kind']}": _member(own) for own in members if len(members) > 1},
        "drifts": drifts(stats),
        "drift state": stats["drift"]["state"] or "-",
        "predictions": stats["predictions"],
        "  waiting for a label": stats["pending"],
        "  expired or evicted": stats["expired"] + stats["evicted"],
        "labels held until expiry": stats.get("held", 0),
        "kept examples": stats.get("examples", 0),
        **_decisions(stats),
        **{f"problem: {own['code']}": Remark(own["message"]) for own in _problems(stats)},
        **_shifts(stats),
    }


def _decisions(stats: Stats) -> dict[str, str]:
    own: Mapping[str, Any] = stats.get("decisions") or {}  # an older server has none
    known = (field for field in _DECISIONS if own.get(field) is not None)
    return {_DECISIONS[field]: percent(own[field]) for field in known}


def _shifts(stats: Stats) -> dict[str, Remark]:
    def heading(shift: Shift) -> str:
        of_field = f" of {shift['field']}" if shift["field"] else ""
        return printable(f"shift: {shift['kind']}{of_field}, since {shift['since']}")

    return {heading(shift): Remark(shift["message"]) for shift in stats.get("shifts", [])}


def of_confusions(stats: Stats) -> RenderableType | None:
    """The classes that are most often taken for another, or None if the window has no mistake."""
    window = stats["window"]
    pairs = [
        (label, answer, count)
        for label, answers in window["confusion"].items()
        for answer, count in answers.items()
        if count and answer != label
    ]
    if not pairs:
        return None

    def share(label: str, count: int) -> str:
        own = window["classes"][label]  # it has no recall if the labels are no fair sample
        return percent(None if own["recall"] is None else count / own["labels"])

    worst = sorted(pairs, key=lambda pair: -pair[2])[:_MOST_PAIRS]
    rows = ((label, answer, count, share(label, count)) for label, answer, count in worst)
    listing = table(["class", "taken for"], ["recent mistakes", "of its labels"], rows)
    ending = f"These are the worst of {len(pairs):,} pairs. --json has them all."
    return Group(listing, Text(ending)) if len(pairs) > _MOST_PAIRS else listing


def of_classes(stats: Stats) -> RenderableType:
    classes = list(stats["window"]["classes"].items())
    if more := max(len(classes) - _MOST_CLASSES, 0):
        classes = sorted(classes, key=lambda pair: -pair[1]["labels"])[:_MOST_CLASSES]
    rows = (
        (key, own["labels"], percent(own["precision"]), percent(own["recall"]), percent(own["f1"]))
        for key, own in classes
    )
    listing = table(["class"], ["recent labels", "precision", "recall", "F1"], rows)
    ending = f"These have the most recent labels. --json lists the other {more:,} too."
    return Group(listing, Text(ending)) if more else listing


def remark(heading: str, message: str) -> Text:
    return Text(f"{heading}\n{printable(message)}\n")


def of_figures(title: str, values: Mapping[str, object]) -> RenderableType:
    rows = [(name, value) for name, value in values.items() if not isinstance(value, Remark)]
    remarks = [remark(name, value) for name, value in values.items() if isinstance(value, Remark)]
    return Group(table([printable(title)], [""], rows), *remarks)
