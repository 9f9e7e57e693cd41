"""Operators who correct and rebuild models, one operation after another, while labels come."""

import random
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count, cycle

import httpx

from benchmarks.chaos import audit
from benchmarks.chaos.checker import Rewinds
from benchmarks.chaos.desks import COMMON, SPECS, Desk
from benchmarks.chaos.operations import OPERATIONS

_FIRST_ROWS = 300  # more than the small archive holds


class Corrections:
    def __init__(self, servers: Sequence[httpx.Client], rewinds: Rewinds) -> None:
        self.acknowledged = 0
        self.operations, self.methods = Counter[str](), Counter[str]()
        self.problems: list[str] = []
        self._servers, self._rewinds = servers, rewinds
        self._turns = {kind: cycle(OPERATIONS) for kind in SPECS}
        self._rounds = count()
        self._counting = threading.Lock()

    @contextmanager
    def under_way(self, fault: str, least: int) -> Iterator[None]:
        """On new models, so audits stay short. Each gets at `least` so many operations."""
        number, ended = next(self._rounds), threading.Event()
        desks = {kind: Desk(self._servers, f"{kind}-{number}", SPECS[kind]) for kind in SPECS}
        with ExitStack() as stack:
            for desk in desks.values():
                desk.ask("PUT", desk.path, json=desk.spec)
                desk.teach(random.choices(COMMON, k=_FIRST_ROWS))
                stack.enter_context(desk.labelling())
            pool = stack.enter_context(ThreadPoolExecutor(len(desks)))
            stack.callback(ended.set)
            operators = [
                pool.submit(self._operate, kind, desk, fault, least, ended)
                for kind, desk in desks.items()
            ]
            yield
        for operator, desk in zip(operators, desks.values(), strict=True):
            operator.result()
            found = audit.problems(desk, self._rewinds, is_quiet=True)
            self.problems += [f"'{desk.name}', after '{fault}': {own}" for own in found]
            self.acknowledged += len(desk.book)
            events = [own for own in desk.get("/events")["events"] if own["kind"] == "rebuild"]
            self.methods.update(event["detail"].partition(":")[0] for event in events)
            desk.ask("DELETE", desk.path, or_status=404)

    def _operate(
        self, kind: str, desk: Desk, fault: str, least: int, ended: threading.Event
    ) -> None:
        for done in count():
            if done >= least and ended.is_set():
                return
            operation, rewinds = next(self._turns[kind]), len(self._rewinds)
            title = operation.__name__.replace("_", " ")
            try:
                operation(desk)
                found = list(audit.problems(desk, self._rewinds))
            except (RuntimeError, ValueError) as error:
                found = [str(error)]
            with self._counting:
                self.operations[title] += 1
            # An older file may have come between any two requests. The next audit is sound again.
            if found and len(self._rewinds) == rewinds:
                self.problems += [f"'{desk.name}', '{title}' in '{fault}': {own}" for own in found]
                return
