"""What bounds the speed of labels: how fast they would be if a stage of their way were free."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.processes import RedisServer
from benchmarks.speed import rows, throughput
from benchmarks.speed.bare import BareServer
from benchmarks.speed.cut_server import CUTS, CutServer
from benchmarks.speed.load import NEW_ID, Load
from benchmarks.speed.report import interleaved, ratio, table
from driftline import Client


def measure(folder: Path) -> None:
    singles = [{"model": "salc"} | item | NEW_ID for item in rows.counts()]
    with ExitStack() as stack:
        bare = stack.enter_context(BareServer(folder))
        runs: dict[Any, Callable[[], object]] = {
            "bare": Load(folder, f"{bare.url}/predict", singles, 32)
        }
        for model, (_, items, new, field) in throughput.batch_cases().items():
            runs[model] = partial(throughput.river, new, items[:8000], field)
        for index, cut in enumerate(CUTS):
            redis = stack.enter_context(RedisServer(folder / f"redis-{index}"))
            url = stack.enter_context(CutServer(folder / str(index), cut, redis.url)).url
            client = stack.enter_context(Client(url))
            for model, (_, items, *_) in throughput.batch_cases().items():
                client.create_model(model, throughput.MODELS[model])
                bodies = rows.in_batches(model, [item | NEW_ID for item in items], throughput.BATCH)
                runs[cut, model] = partial(Load(folder, f"{url}/feedback/batch", bodies, 4), 3)
            # Last, since batches are cut into short parts just after single requests.
            runs[cut, "single"] = Load(folder, f"{url}/feedback", singles, 32)
        found = interleaved(runs, throughput.REPEATS)
    table(
        ["Server", "Single labels, to bare", "SALC batches, to River", "`auto` on text, to River"],
        (
            [
                cut,
                ratio(found[cut, "single"][:, 0], found["bare"][:, 0]),
                *(
                    ratio(throughput.BATCH * found[cut, model][:, 0], found[model])
                    for model in throughput.MODELS
                ),
            ]
            for cut in CUTS
        ),
    )
