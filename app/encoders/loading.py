"""The encoders that this process has loaded. Each is loaded once, and then stays."""

import threading
import time
from importlib.util import find_spec

from app.encoders import EncoderError, sources
from app.encoders.encoder import Encoder
from app.errors import quoted

_LIBRARIES = ("huggingface_hub", "onnxruntime", "tokenizers")
# Until then a failure is only repeated, or every request would wait for a download of its own.
_SECONDS_TO_RETRY = 10.0

# By source.
_loaded: dict[str, Encoder] = {}
_failures: dict[str, tuple[float, EncoderError]] = {}
_lock = threading.Lock()


def is_installed() -> bool:
    return all(map(find_spec, _LIBRARIES))


def if_loaded(name: str) -> Encoder | None:
    """It never blocks. It raises `EncoderError` for a name that is not set up."""
    return _loaded.get(sources.source_of(name))


def load(name: str) -> Encoder:
    """The first call reads the files, and may download them. Raises `EncoderError`."""
    if (source := sources.source_of(name)) in _loaded:
        return _loaded[source]
    with _lock:
        if source in _failures and time.monotonic() < _failures[source][0]:
            raise _failures[source][1].with_traceback(None)
        if source not in _loaded:
            try:
                _loaded[source] = _opened(name)
            except EncoderError as error:
                _failures[source] = time.monotonic() + _SECONDS_TO_RETRY, error
                raise
        return _loaded[source]


def _opened(name: str) -> Encoder:
    if not is_installed():
        raise EncoderError(
            name,
            "needs the extra 'encoder', which is not installed. Use `make run EXTRAS=encoder`, "
            "`pip install '.[encoder]'`, or an image built with `--build-arg EXTRAS=encoder`.",
        )
    model, tokenizer = sources.files_of(name)
    try:
        return Encoder(model, tokenizer)
    except Exception as error:  # ONNX Runtime's have no common class
        raise EncoderError(
            name,
            f"cannot be run from {sources.source_of(name)}: {quoted(str(error), 300)}. Replace "
            f"its files with a sentence encoder in ONNX format, or correct {sources.VARIABLE}.",
        ) from error
