"""How kernels are compiled, and where the compiled code is cached.

Numba's own `cache=True` is not enough, for three reasons. It keys a function on that function's
file alone, so it runs stale code after a callee in another file has changed. It will not load from
a read-only folder, such as the Docker image's. And it raises an error if it cannot save.
"""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numba
from numba.core import caching
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]


@functools.cache
def _hash_of_source(folder: Path) -> str:
    source = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(source).hexdigest()[:16]


def _find_folders() -> tuple[list[Path], bool]:
    """Return the cache folders to load from, and whether the last of them is writable.

    A folder's name has a hash of all of this package's source, so any edit starts a new cache.
    """
    name = f"kernels-{_hash_of_source(_PACKAGE)}"
    parents = [numba.config.CACHE_DIR, _PACKAGE / "__pycache__"]
    with suppress(RuntimeError):  # a container's user may have no home
        parents.append(user_cache_path("driftline"))
    folders: list[Path] = []
    for folder in (Path(parent, name) for parent in parents if parent):
        if _is_writable(folder):
            return [*folders, folder], True
        if os.access(folder, os.R_OK | os.X_OK):
            folders.append(folder)
    return folders, False


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


_FOLDERS, _CAN_WRITE = _find_folders()


def can_keep_kernels() -> bool:
    return _CAN_WRITE


def has_compiled_kernels(module: str = "*") -> bool:
    """Whether an earlier process left compiled code for this one: any, or of one module."""
    files = f"{module.rpartition('.')[2]}.*.nbc"
    return any(any(folder.rglob(files)) for folder in _FOLDERS)


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Numba's own refuses a folder that it cannot write to, even one that has all it needs."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Self:
        return cls(function, file)

    def get_source_stamp(self) -> str:
        """A kernel outside this package may call others in its own folder."""
        return _hash_of_source(Path(self._py_file).parent)


class _Format(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _FolderCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Format

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = users_folder


class _Cache(caching.NullCache):  # type: ignore[misc]
    """Loads from any of the folders, and saves to the last. Failing at either only costs time."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._caches = [_FolderCache(function, folder) for folder in _FOLDERS]

    def load_overload(self, signature: object, context: object) -> object:
        for cache in self._caches:
            with suppress(OSError):
                if compiled := cache.load_overload(signature, context):
                    return compiled
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        if _CAN_WRITE:
            with suppress(OSError):
                self._caches[-1].save_overload(signature, compiled)


def _compile(function: Function, *, cache: bool = True, **options: bool) -> Function:
    # Kernels allocate nothing, so they run without Numba's reference counting (`_nrt`), which
    # would cost more than their arithmetic. `fastmath` stays off: replay must be bit-exact.
    compiled = numba.njit(error_model="numpy", _nrt=False, **options)(function)
    if cache:
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and checks no bounds."""
    return _compile(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """The same, but it keeps the GIL: handing that to a waiting thread would take longer."""
    return _compile(function)


def small_kernel(function: Function) -> Function:
    """Compile a function that Python calls, and that compiled code takes into its own loops."""
    return _compile(function, forceinline=True)


def inline(function: Function) -> Function:
    """Compile a step that only other compiled code calls.

    It is kept only within its callers. Numba can mix up the variants of one function that two
    processes save at once, and steps have many variants.
    """
    return _compile(
        function, cache=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
