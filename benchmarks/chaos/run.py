"""One run: each fault falls into a fresh share of the traffic."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import httpx

from benchmarks.chaos import checker
from benchmarks.chaos.corrections import Corrections
from benchmarks.chaos.operations import OPERATIONS
from benchmarks.chaos.races import Races
from benchmarks.chaos.sites import Fault, Site
from benchmarks.chaos.traffic import BALLAST, DEFAULT, LEDGER, SPECS, Traffic
from driftline import Client


class Outcome(NamedTuple):
    acknowledged: int  # labels of the ledger
    excused: int  # of those, the ones that an older file may have taken back
    faults: Counter[str]
    retries: Counter[str]
    problems: list[str]


def shuffled_rounds(faults: Sequence[Fault], chance: random.Random, count: int) -> list[Fault]:
    """Every kind of fault, again and again."""

    def endless() -> Iterator[Fault]:
        while True:
            yield from chance.sample(faults, len(faults))

    return list(islice(endless(), count))


def run(site: Site, faults: Sequence[Fault], labels: int, *, with_ids: bool = True) -> Outcome:
    """With at least so many labels. Without ids that last, some get doubled."""
    clients = _clients_of(site)
    traffic = _traffic_of(clients, with_ids=with_ids)
    for fault in faults:
        with traffic.flowing(-(-labels // len(faults))):
            traffic.wait_for_a_label()
            fault(traffic)
            site.wait_until_well()

    receipts = traffic.receipts
    kept = checker.owed(receipts, site.rewinds)
    acknowledged, owed = (
        sum(len(r.rows) for r in own if r.model == LEDGER) for own in (receipts, kept)
    )
    done = Counter(fault.__name__.replace("_", " ") for fault in faults)
    problems = list(checker.problems(clients, receipts, kept))
    return Outcome(acknowledged, acknowledged - owed, done, traffic.retries, problems)


def race(site: Site, rounds: int) -> Races:
    """So many exports, imports and rollbacks under traffic."""
    races = Races(_clients_of(site))
    races.run(rounds)
    return races


def correct(site: Site, faults: Sequence[Fault]) -> Corrections:
    """Each fault falls among corrections and rebuilds. Every operation is done once at least."""
    traffic = _traffic_of(_clients_of(site), with_ids=True)  # by which a fault sees that it struck
    servers = [site.enter_context(httpx.Client(base_url=s.url, timeout=60)) for s in site.servers]
    corrections, least = Corrections(servers, site.rewinds), -(-len(OPERATIONS) // len(faults))
    for fault in faults:
        with corrections.under_way(fault.__name__.replace("_", " "), least), traffic.flowing(0):
            traffic.wait_for_a_label()
            fault(traffic)
            site.wait_until_well()
    for model in SPECS:
        traffic.insist(Client.delete_model, model)
    return corrections


def _clients_of(site: Site) -> list[Client]:
    return [site.enter_context(Client(server.url, retries=0)) for server in site.servers]


def _traffic_of(clients: Sequence[Client], *, with_ids: bool) -> Traffic:
    traffic = Traffic(clients, with_ids=with_ids)
    for model, spec in SPECS.items():
        traffic.insist(Client.create_model, model, spec)
    traffic.insist(Client.feedback, DEFAULT, id="ballast", features=BALLAST, label=1)
    return traffic
