"""One run: each fault falls into a fresh share of the traffic."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

from benchmarks.chaos import checker
from benchmarks.chaos.sites import Site
from benchmarks.chaos.traffic import (
    BALLAST,
    DEFAULT,
    LEDGER,
    ROWS_PER_BATCH,
    SPECS,
    Receipt,
    Traffic,
)
from driftline import Client

_CLIENTS = 8
_MOST_TRIES = 5  # for each fault, since some can miss


class Outcome(NamedTuple):
    acknowledged: int  # labels of the ledger
    excused: int  # of those, the ones that an older file may have taken back
    faults: Counter[str]
    retries: Counter[str]
    problems: list[str]


def shuffled_rounds(site: Site, chance: random.Random) -> Iterator[Callable[[], bool]]:
    """Every kind of fault, again and again."""
    while True:
        yield from chance.sample(site.faults(), len(site.faults()))


def run(
    site: Site,
    faults: Iterator[Callable[[], bool]],
    struck: int,
    labels: int,
    *,
    with_ids: bool = True,
) -> Outcome:
    """Until so many have struck, and each kind once. Without ids that last, labels get doubled."""
    clients = [site.enter_context(Client(server.url, retries=0)) for server in site.servers]
    for model, spec in SPECS.items():
        clients[0].create_model(model, spec)
    clients[0].feedback(DEFAULT, features=BALLAST, label=1)
    traffic, starts = Traffic(clients, with_ids=with_ids), count(0, ROWS_PER_BATCH)
    batches = -(-labels // (struck * ROWS_PER_BATCH))
    models = [model for n in range(batches) for model in (LEDGER, DEFAULT)[: 1 + (n % 4 == 0)]]

    receipts: list[Receipt] = []
    done = Counter[str]()
    with ThreadPoolExecutor(_CLIENTS) as senders:
        for _, fault in zip(range(_MOST_TRIES * struck), faults, strict=False):
            rows = [
                range(start, start + ROWS_PER_BATCH)
                for _, start in zip(models, starts, strict=False)
            ]
            sending = senders.map(traffic.send, models, rows)
            time.sleep(0.05)
            done[fault.__name__.replace("_", " ")] += fault()
            receipts += sending
            if done.total() >= struck and all(done.values()):
                break
        else:
            raise RuntimeError(f"Too few faults have struck: {dict(done)}")

    kept = checker.owed(receipts, site.rewinds)
    acknowledged, owed = (
        sum(len(r.rows) for r in own if r.model == LEDGER) for own in (receipts, kept)
    )
    problems = list(checker.problems(clients, receipts, kept))
    return Outcome(acknowledged, acknowledged - owed, done, traffic.retries, problems)
