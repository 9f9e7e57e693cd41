"""Where each encoder's files come from. Only the operator's setting can name a place."""

import functools
import os
import re
from pathlib import Path

from app.encoders import ENCODER_NAME, EncoderError
from app.errors import InvalidInput, quoted
from app.settings import PREFIX

VARIABLE = f"{PREFIX}ENCODERS"
DEFAULT = "minilm"

# At one commit, so that workers which download it years apart still agree.
_BUILT_IN = {DEFAULT: "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"}
_HUB_MODEL = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")
_MODEL, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"


@functools.cache
def parse(setting: str) -> dict[str, str]:
    """
    >>> parse("mail=/srv/mail, small=owner/model@v2")
    {'mail': '/srv/mail', 'small': 'owner/model@v2'}
    """
    sources = {}
    for entry in filter(str.strip, setting.split(",")):
        name, _, source = map(str.strip, entry.partition("="))
        is_place = _is_folder(source) or _HUB_MODEL.fullmatch(source)
        if not (re.fullmatch(ENCODER_NAME, name) and is_place) or name in sources:
            raise InvalidInput(
                f"{VARIABLE} (--encoders) has {quoted(entry)}. Each entry must read like "
                "name=owner/model or name=./folder, with a lower-case name of its own."
            )
        sources[name] = source
    return sources


def configured() -> dict[str, str]:
    return parse(os.environ.get(VARIABLE, ""))


def from_hub() -> list[str]:
    return [name for name, source in (_BUILT_IN | configured()).items() if not _is_folder(source)]


def source_of(name: str) -> str:
    known = _BUILT_IN | configured()
    if name not in known:
        raise EncoderError(
            name,
            f"is not one of those that are set up here: {', '.join(known)}. To add it, put "
            f"{name}=owner/model or {name}=./folder into {VARIABLE}.",
        )
    return known[name]


def files_of(name: str) -> tuple[Path, Path]:
    """The model and its tokenizer. Only files that are not on this machine are downloaded."""
    if _is_folder(source := source_of(name)):
        return _in_folder(name, Path(source))
    try:
        tokenizer = _cached(source, _TOKENIZER) or _downloaded(source, _TOKENIZER)
        return _cached(source, _MODEL) or _downloaded(source, _MODEL), tokenizer
    except Exception as error:  # the client passes on those of the network and the disk
        # Callers read this, and the error's own text may show a mirror's or a proxy's address.
        raise EncoderError(
            name,
            f"could not be downloaded from {source} ({type(error).__name__}). Check that the hub "
            f"can be reached, that this model has {_MODEL} and {_TOKENIZER}, and that HF_HOME "
            f"can be written to. Or name a folder in {VARIABLE}.",
        ) from error


def is_downloaded(name: str) -> bool:
    return all(_cached(source_of(name), file) for file in (_MODEL, _TOKENIZER))


def _is_folder(source: str) -> bool:
    return source.startswith(".") or Path(source).is_absolute()


def _in_folder(name: str, folder: Path) -> tuple[Path, Path]:
    models = [folder / _MODEL, folder / Path(_MODEL).name]
    model = next(filter(os.path.isfile, models), None)
    if not (model and (folder / _TOKENIZER).is_file()):
        raise EncoderError(
            name,
            f"needs {_TOKENIZER}, and model.onnx or {_MODEL}, in the folder {folder}. Put them "
            f"there, or correct {VARIABLE}.",
        )
    return model, folder / _TOKENIZER


def _cached(source: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    repository, _, revision = source.partition("@")
    found = try_to_load_from_cache(repository, file, revision=revision or None)
    return Path(found) if isinstance(found, str) else None


def _downloaded(source: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    repository, _, revision = source.partition("@")
    return Path(hf_hub_download(repository, file, revision=revision or None))
