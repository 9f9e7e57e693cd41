"""`make chaos`."""

import random
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.chaos.failovers import ClusterSite, EndpointSite, SentinelSite
from benchmarks.chaos.run import correct, race, run, shuffled_rounds
from benchmarks.chaos.sites import RedisSite, Site, SqliteSite


def main(
    labels: Annotated[int, typer.Option(min=1, max=200_000, help="At least, on each.")] = 120_000,
    faults: Annotated[int, typer.Option(min=1, help="On Redis and on SQLite.")] = 100,
    failovers: Annotated[int, typer.Option(min=1, help="On each topology.")] = 20,
    races: Annotated[int, typer.Option(min=0, help="Of each kind, on each store.")] = 20,
    corrections: Annotated[
        int, typer.Option(min=1, help="Faults among corrections and rebuilds, on each.")
    ] = 20,
    seed: int = 0,
) -> None:
    """Send labels through faults on each store, and check that each was learned once."""
    has_failed = False
    sites: list[tuple[str, type[Site], int]] = [
        ("Redis", RedisSite, faults),
        ("SQLite", SqliteSite, faults),
        ("Sentinels", SentinelSite, failovers),
        ("Cluster", ClusterSite, failovers),
        ("One endpoint", EndpointSite, failovers),
    ]
    for store, kind, count in sites:
        chance = random.Random(seed)
        with tempfile.TemporaryDirectory() as folder, kind(Path(folder), chance) as site:
            site.start()
            raced = race(site, races)
            among = shuffled_rounds(site.faults_of_rebuilds(), chance, corrections)
            corrected = correct(site, among)
            outcome = run(site, shuffled_rounds(site.faults(), chance, count), labels)
        print(f"{store}: {outcome.acknowledged:,} labels acknowledged")
        print(f"  of which an older file may have taken back {outcome.excused:,}")
        print(f"  {outcome.faults.total()} faults: {_listed(outcome.faults)}")
        print(f"  {outcome.retries.total():,} requests sent again: {_listed(outcome.retries)}")
        print(f"  {len(raced.acknowledged):,} more in {3 * races} exports, imports and rollbacks")
        print(f"  {corrected.acknowledged:,} more in {corrections} faults among corrections")
        print(f"  {corrected.operations.total():,} operations: {_listed(corrected.operations)}")
        print(f"  {corrected.methods.total():,} rebuilds: {_listed(corrected.methods)}")
        problems = outcome.problems + raced.problems + corrected.problems
        for line in problems or ["None lost, none doubled, and the servers agree."]:
            print(f"  {line}", flush=True)
        has_failed |= bool(problems)
    raise typer.Exit(has_failed)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {number:,}" for name, number in counts.most_common())


if __name__ == "__main__":
    typer.run(main)
