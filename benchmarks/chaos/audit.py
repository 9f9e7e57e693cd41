"""What must hold of a desk after each operation, before a later rebuild can mend a loss."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.chaos.checker import Rewinds, is_excused
from benchmarks.chaos.desks import WITNESS, Desk, Line, instance
from benchmarks.chaos.traffic import ETA

_ALL = 10**9
_ROWS_PER_REQUEST = 5000


def problems(desk: Desk, rewinds: Rewinds, *, is_quiet: bool = False) -> Iterator[str]:
    """Unless it `is_quiet`, rows that are not yet in the book may have been learned too."""
    desk.settle()
    book, former = desk.book.copy(), desk.get()["former_classes"]
    owed = {
        row: line._replace(label=former.get(line.label, line.label))
        for row, line in book.items()
        if not is_excused(line.sent_at, line.acknowledged_at, rewinds)
    }
    examples = desk.examples()
    kept = {int(example["id"]): example["label"] for example in examples}
    if is_quiet and desk.keeps_all:  # whatever an older file left of a row, the model must agree
        owed |= {row: Line(kept.get(row), 0, 0, 0) for row in book.keys() - owed.keys()}

    found = _of_the_archive(desk, owed, kept) | _of_the_model(desk, owed, book)
    found["examples are listed twice"] = len(examples) - len(kept)
    if is_quiet:
        found["examples were never acknowledged"] = len(kept.keys() - book.keys())
        yield from _of_the_servers(desk, list(book), len(kept))
    yield from (f"{number} {problem}." for problem, number in found.items() if number)


def _of_the_archive(desk: Desk, owed: dict[int, Line], kept: dict[int, str]) -> dict[str, int]:
    due = owed.keys() if desk.keeps_all else owed.keys() & kept.keys()
    return {
        "examples differ from the book": sum(kept.get(row) != owed[row].label for row in due),
    }


def _of_the_model(desk: Desk, owed: dict[int, Line], book: dict[int, Line]) -> dict[str, int]:
    times, repeats = _times_learned(desk), _repeats(desk)
    learned = {row: line for row, line in owed.items() if line.label}
    found = {
        "acknowledged labels were lost": sum(not times[row] for row in learned),
        "erased labels are still learned": sum(times[row] > 0 for row in owed.keys() - learned),
    }
    if not desk.is_ledger:
        return found

    def most(row: int) -> int:
        since = owed[row].revision if row in owed else 0
        return 1 + sum(revision > since for revision in repeats)

    pure = [row for row, line in learned.items() if not line.is_mixed]
    answers = [own["prediction"] for body in _bodies(desk, pure) for own in _answers(desk, body)]
    counted = {*pure, *(times.keys() - book.keys())}
    return found | {
        "labels were doubled": sum(times[row] > most(row) for row in counted),
        "rows are not answered with their latest label": sum(
            answer != owed[row].label for row, answer in zip(pure, answers, strict=True)
        ),
    }


def _of_the_servers(desk: Desk, rows: Sequence[int], examples: int) -> Iterator[str]:
    for body in _bodies(desk, rows):
        first, *others = (
            server.post("/predict/batch", json=body).raise_for_status().json()
            for server in desk.servers
        )
        if any(other != first for other in others):
            yield "The servers give different answers."
    stats = desk.ask("GET", f"/stats/{desk.name}").json()
    if stats["skipped_events"]:
        yield f"{stats['skipped_events']} events were skipped."
    if desk.keeps_all and stats["labels"] != examples:
        yield f"The stats count {stats['labels']} labels, and {examples} are kept."
    if not desk.keeps_all and examples > desk.spec["max_examples"]:
        yield f"{examples} examples are kept, which is past the limit."


def _times_learned(desk: Desk) -> Counter[int]:
    """For `auto`, only whether. It gives no weight to a class without labels."""
    keys = [WITNESS] if desk.is_ledger else desk.get()["classes"]
    pages = [desk.get("/weights", limit=_ALL, **{"class": key}) for key in keys]
    weights = [weight for page in pages for weight in page["weights"]]
    own = {int(w["feature"][3:]): w["weight"] for w in weights if w["feature"].startswith("own")}
    return Counter({row: round(-w / ETA) if desk.is_ledger else 1 for row, w in own.items()})


def _repeats(desk: Desk) -> list[int]:
    """The revisions of the rebuilds that learned the kept examples once more, as they say."""
    events = [] if desk.keeps_all else desk.get("/events")["events"]
    return [
        event["revision"]
        for event in events
        if event["detail"].startswith("in_place") and event["detail"] != "in_place: erasure"
    ]


def _bodies(desk: Desk, rows: Sequence[int]) -> Iterator[dict[str, Any]]:
    for start in range(0, len(rows), _ROWS_PER_REQUEST):
        items = list(map(instance, rows[start : start + _ROWS_PER_REQUEST]))
        yield {"model": desk.name, "items": items, "remember": False}


def _answers(desk: Desk, body: dict[str, Any]) -> list[dict[str, Any]]:
    return list(desk.ask("POST", "/predict/batch", json=body).json()["results"])
