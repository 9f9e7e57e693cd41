"""Peers' results, kept on disk: they are slow, and do not change when our code does."""

import ast
import functools
import hashlib
import inspect
import os
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from learners.kernels.arrays import Floats


def remembered(folder: Path | None, key: Iterable[object], compute: Callable[[], Floats]) -> Floats:
    """The `repr` of each part of `key` must be complete. Without a folder, nothing is kept."""
    if folder is None:
        return compute()
    path = folder / f"{digest(repr(part).encode() for part in key)}.npy"
    if not path.exists():
        result, unfinished = compute(), path.with_suffix(f".{os.getpid()}.npy")
        folder.mkdir(parents=True, exist_ok=True)
        np.save(unfinished, result)
        unfinished.replace(path)  # so that an interrupted run leaves no half of a file
    return np.asarray(np.load(path))


def digest(parts: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(len(part).to_bytes(8) + part)
    return total.hexdigest()[:32]


@functools.cache
def code_of(*members: Any, libraries: tuple[str, ...] = ()) -> str:
    """It changes with the modules that define `members`, but not with their comments or layout."""
    sources = [Path(inspect.getfile(member)).read_text(encoding="utf-8") for member in members]
    parts = [*(ast.unparse(ast.parse(source)) for source in sources), *map(version, libraries)]
    return digest(part.encode() for part in parts)
