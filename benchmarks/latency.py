"""Request latency at 1,000 and at 1,000,000 weights, with SALC's truncation at work in both.

Every timed row brings new features, which truncation removes again, and steps on known ones.
"""

import itertools
import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.processes import DriftlineServer, RedisServer
from driftline import Client

SIZES = (1_000, 1_000_000)
ROUNDS = 3000
KNOWN, NEW = 60, 30  # features in a timed row

# ε is 0.6 of a step. The new features of a row, each a tenth of a step, fit within it together.
_SPEC = {"learner": {"kind": "salc", "eta": 0.01, "lambda": 0.0001, "rho": 60}}
_new_names = (f"new{number}" for number in itertools.count())


def fill(client: Client, size: int, chance: random.Random) -> None:
    client.create_model(f"m{size}", _SPEC)
    for start in range(0, size, 1000):
        features = {
            f"known{n}": chance.uniform(-5, 5) + 10 * (-1) ** n for n in range(start, start + 1000)
        }
        client.feedback(f"m{size}", features=features, label=1)


def time_round(client: Client, size: int, chance: random.Random) -> tuple[float, float]:
    features = {f"known{n}": 0.1 for n in chance.sample(range(size), KNOWN)}
    features |= dict.fromkeys(itertools.islice(_new_names, NEW), 0.1)
    started = time.perf_counter()
    prediction = client.predict(f"m{size}", features=features)
    predicted = time.perf_counter()
    # The opposite label, so that the learner always has a step to take.
    client.feedback(f"m{size}", id=prediction["id"], label=-int(prediction["prediction"]))
    return predicted - started, time.perf_counter() - predicted


def measure(client: Client, store: str) -> None:
    chance = random.Random(0)
    for size in SIZES:
        fill(client, size, chance)
    seconds = defaultdict(list)
    for _, size in itertools.product(range(ROUNDS), SIZES):
        seconds[size].append(time_round(client, size, chance))

    for size in SIZES:
        kept = client.stats(f"m{size}")["nonzero_weights"]
        print(f"{store}: {kept:,} weights kept, {size + ROUNDS * NEW - kept:,} truncated")
    for column, route in enumerate(("/predict", "/feedback")):
        small, large = (statistics.median(pair[column] for pair in seconds[s]) for s in SIZES)
        print(f"{store} {route}: {small * 1e3:.2f} ms, {large * 1e3:.2f} ms, {large / small:.2f} ×")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        for store, url in (("Redis", redis.url), ("SQLite", "sqlite:///latency.db")):
            with DriftlineServer(Path(folder), store=url) as server, Client(server.url) as client:
                measure(client, store)


if __name__ == "__main__":
    main()
