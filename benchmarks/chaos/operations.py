"""What an operator does to a model with its kept examples. Each notes its effect in the book.

To add one, write a function that takes the desk, and name it in `OPERATIONS`.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from benchmarks.chaos.desks import COMMON, RARE, Desk

Operation: TypeAlias = Callable[[Desk], None]

_SEEDS = 30  # enough in a row to count as sorted


def relabel(desk: Desk) -> None:
    (row,), label = desk.teach([RARE]), COMMON[0]
    with _changing(desk, [row], label):
        desk.feedback([{"id": row, "label": label, "amend": True}])
        latest = desk.settle()
    is_unlearned = desk.keeps_all or (
        latest["method"] == "from_checkpoint" and latest["revision"] > desk.book[row].revision > 0
    )
    desk.book[row] = desk.book[row]._replace(is_mixed=not is_unlearned)


def relabel_after_a_checkpoint(desk: Desk) -> None:
    with _checkpoint(desk):
        relabel(desk)


def erase_by_id(desk: Desk) -> None:
    rows = desk.teach([RARE])
    with _changing(desk, rows, None):
        desk.ask("DELETE", f"{desk.path}/examples", params={"id": rows[0]}, or_status=404)


def erase_a_span(desk: Desk) -> None:
    """The rows on both sides of it stay."""
    with _checkpoint(desk):
        rows = desk.teach([RARE] * 6)[1:-1]
        with _changing(desk, rows, None):
            (first,), (last,) = desk.examples(id=rows[0]), desk.examples(id=rows[-1])
            span = {"from_revision": first["revision"], "to_revision": last["revision"]}
            # An older file gives those revisions to other rows.
            desk.ask("DELETE", f"{desk.path}/examples", params=span | {"to_time": last["time"]})
        desk.settle()


def seed_a_class(desk: Desk) -> None:
    _seeded_class(desk)


def rename(desk: Desk) -> None:
    old, new = _name_now(desk, COMMON[0]), _new_name()
    desk.patch(rename_classes={old: new})
    _expect(_name_now(desk, COMMON[0]) == new, "A class lost its new name.")


def merge(desk: Desk) -> None:
    merged = _seeded_class(desk)
    desk.patch(rename_classes={merged: COMMON[1]})
    _expect(_name_now(desk, merged) == COMMON[1], "A merge was lost.")


def warm_a_challenger(desk: Desk) -> None:
    """It is promoted where it must know every row, so that the audit then looks at it."""
    spec = desk.get()
    desk.patch(challenger={"learner": spec["learner"], "max_weights": spec["max_weights"] - 1})
    desk.settle()
    if desk.keeps_all:
        desk.ask("POST", f"{desk.path}/promote", or_status=409)
    else:
        desk.patch(challenger=None)


def rebuild(desk: Desk) -> None:
    before = desk.settle()["revision"] or 0
    desk.ask("POST", f"{desk.path}/rebuild", json={})
    _expect((desk.settle()["revision"] or 0) > before, "A request to rebuild was lost.")


OPERATIONS: list[Operation] = [
    relabel,
    erase_by_id,
    seed_a_class,
    relabel_after_a_checkpoint,
    rename,
    erase_a_span,
    merge,
    warm_a_challenger,
    rebuild,
]


@contextmanager
def _changing(desk: Desk, rows: Sequence[int], label: str | None) -> Iterator[None]:
    try:
        yield
    finally:  # it fails only where an older file is in play, which then excuses these rows
        change: dict[str, Any] = {"label": label, "acknowledged_at": time.monotonic()}
        for row in rows:
            desk.book[row] = desk.book[row]._replace(**change)


@contextmanager
def _checkpoint(desk: Desk) -> Iterator[None]:
    """From which a model with a small archive is rebuilt."""
    path = f"{desk.path}/checkpoints/{_new_name()}"
    desk.ask("PUT", path, or_status=409)
    yield
    desk.ask("DELETE", path, or_status=404)


def _seeded_class(desk: Desk) -> str:
    desk.patch(classes=[*desk.get()["classes"], new := _new_name()])
    desk.teach([new] * _SEEDS)
    return new


def _name_now(desk: Desk, name: str) -> str:
    return str(desk.get()["former_classes"].get(name, name))


def _new_name() -> str:
    return f"n{secrets.token_hex(4)}"


def _expect(holds: bool, problem: str) -> None:
    if not holds:
        raise RuntimeError(problem)
