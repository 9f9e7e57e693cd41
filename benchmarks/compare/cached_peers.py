"""The peers of tables, texts and payments, through the cache."""

import json
from collections.abc import Callable
from typing import Any

from benchmarks.compare import cache, schedules
from benchmarks.compare.streams import Stream
from benchmarks.reproduce.lab import Plan
from learners.kernels.arrays import Floats


def scores(
    plan: Plan,
    peer: Callable[..., Floats],
    library: str,
    stream: Stream,
    *more_key: object,
    **options: Any,
) -> Floats:
    """`peer(stream, **options)`. `more_key` is whatever else its result depends on."""
    content = cache.digest([json.dumps(stream.instances).encode(), stream.labels.tobytes()])
    code = cache.code_of(peer, schedules.play, libraries=(library,))
    key = content, stream.classes, code, peer.__name__, options, *more_key
    return cache.remembered(plan.cache, key, lambda: peer(stream, **options))
