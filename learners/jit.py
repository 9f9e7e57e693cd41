"""How kernels are compiled, and where the compiled code is kept."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent


def _find_cache_folder() -> Path | None:
    """A writable folder named after all of this package's source.

    Numba keys a cached function on its own file alone, so it would go on running old code after
    a callee in another file has changed.
    """
    source = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    name = f"kernels-{hashlib.sha256(source).hexdigest()[:16]}"
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    for parent in (numba.config.CACHE_DIR, _PACKAGE / "__pycache__", user_cache / "driftline"):
        if parent and _is_writable(Path(parent, name)):
            return Path(parent, name)
    return None


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


_CACHE_FOLDER = _find_cache_folder()


def can_keep_kernels() -> bool:
    return _CACHE_FOLDER is not None


def has_compiled_kernels(module: str = "*") -> bool:
    """Whether an earlier process left compiled code for this one: any, or of one module."""
    files = f"{module.rpartition('.')[2]}.*.nbc"
    return _CACHE_FOLDER is not None and any(_CACHE_FOLDER.rglob(files))


def _compile(function: Function, *, cache: bool = True, **options: bool) -> Function:
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE_FOLDER)
    try:
        # Kernels allocate nothing, so they run without Numba's reference counting (`_nrt`), which
        # would cost more than their arithmetic. `fastmath` stays off: replay must be bit-exact.
        decorate = numba.njit(
            cache=cache and can_keep_kernels(), error_model="numpy", _nrt=False, **options
        )
        return cast(Function, decorate(function))
    finally:
        numba.config.CACHE_DIR = users_folder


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
