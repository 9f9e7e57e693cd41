"""A ranking in words, as a table and as JSON."""

import json
import shlex
from typing import Any

from app.cli import tables
from app.cli.evaluation import noise
from app.cli.evaluation.comparison import Comparison
from app.cli.evaluation.ranking import Place, Ranking

_MOST_NAMED = 3
_LEADS = {True: "beyond noise", False: "within noise", None: "cannot tell"}


def caption(comparison: Comparison) -> str:
    where = "all rows, each scored before it was learned"
    if comparison.has_test:
        where = "the test file"
    elif comparison.plan.passes > 1:
        where = "the first pass, since the later ones repeat its rows"
    return f"Ranked by {comparison.criterion.title} on {where}."


def table(comparison: Comparison, ranking: Ranking) -> tuple[list[str], list[list[str]]]:
    """Return the column titles, and a row for each spec that starts with its name."""

    def row(place: Place) -> list[str]:
        lead = [_points(place.behind), _points(place.noise), _LEADS[place.is_beyond_noise]]
        own = [_label(place), str(place.rank), tables.percent(place.figure)]
        return [*own, *([""] * len(lead) if place is ranking.winner else lead)]

    titles = ["rank", comparison.criterion.title, "behind", "noise", "the gap"]
    return titles, list(map(row, ranking.places))


def legend(comparison: Comparison) -> list[tuple[str, str]]:
    return [
        (comparison.criterion.title, comparison.criterion.meaning),
        ("behind", "The gap to the winner on the same rows, in percentage points."),
        (
            "noise",
            f"The largest gap that chance explains, with {noise.CONFIDENCE:.0%} confidence. It "
            f"allows for picking the best of {len(comparison.results)}, and for neighbouring rows "
            "being alike.",
        ),
    ]


def verdict(comparison: Comparison, ranking: Ranking | None) -> list[str]:
    """Return who won and how clearly, and then what to use. With one spec, return nothing."""
    if ranking:
        return [_lead(ranking), _what_to_use(ranking)]
    if len(comparison.results) > 1:
        return ["There is no winner, since these labels cannot support a figure to rank by."]
    return []


def _lead(ranking: Ranking) -> str:
    winner, close = _name(ranking.winner), ranking.close
    opening = f"The winner is {winner}"
    if ranking.places[1].rank == 1:
        opening = f"First place is a tie, which goes to {winner}"
    if ranking.is_beyond_noise is None:
        return f"{opening}, but the rows are too few to tell a lead from noise."
    if ranking.is_beyond_noise:
        return f"{opening}, and its lead over every other spec is beyond noise."
    others = f"{len(close)} others" if len(close) > _MOST_NAMED else " and ".join(map(_name, close))
    return f"{opening}, but its lead over {others} is within noise."


def _what_to_use(ranking: Ranking) -> str:
    chosen, default = ranking.recommended, ranking.default
    if chosen is default:
        why = "" if chosen is ranking.winner else ", since nothing is shown to be better"
        return f"Keep the default{why}. It needs no spec."
    why = "To compare it with the default, add --spec auto."
    if default:
        why = f"Its lead of {_points(default.behind)} points over the default is beyond noise."
    flag = shlex.quote(json.dumps(chosen.result.body, ensure_ascii=False))
    return f"Use {_name(chosen)}. {why} For replay, it is --spec {flag}"


def _label(place: Place) -> str:
    return f"{place.number} {place.result.name}"


def _name(place: Place) -> str:
    return f"spec {place.number} ({place.result.name})"


def _points(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.2f}"


def as_data(comparison: Comparison, ranking: Ranking) -> dict[str, Any]:
    def of_spec(place: Place) -> dict[str, Any]:
        return {"number": place.number, "name": place.result.name}

    def of_place(place: Place) -> dict[str, Any]:
        figures = {key: getattr(place, key) for key in ("rank", "figure", "behind", "noise")}
        return of_spec(place) | figures | {"beyond_noise": place.is_beyond_noise}

    chosen = ranking.recommended
    return {
        "by": comparison.criterion.key,
        "on": "test" if comparison.has_test else "online",
        "confidence": noise.CONFIDENCE,
        "places": list(map(of_place, ranking.places)),
        "winner": of_spec(ranking.winner) | {"beyond_noise": ranking.is_beyond_noise},
        "recommended": of_spec(chosen)
        | {"is_default": chosen is ranking.default, "spec": chosen.result.spec.as_dict()},
        "verdict": " ".join(verdict(comparison, ranking)),
    }
