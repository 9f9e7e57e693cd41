"""Printing. Users' text is never read as markup or as a terminal's control codes."""

import os
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from rich.console import Console

console = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


class CommandError(Exception):
    """A command cannot go on. The message says why."""


def check_output(flag: str, path: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output path that has no folder or is an input."""
    if path is None:
        return
    if not path.parent.is_dir():
        raise CommandError(f"Cannot write {path}: there is no folder {path.parent}.")
    for source in filter(None, inputs):
        if _is_same_file(path, source):
            raise CommandError(f"{flag} would overwrite {source}, which is the input.")


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:  # one of them is no file
        return False


def write_bytes(chunks: Iterable[bytes], output: Path | None, *, is_private: bool = False) -> None:
    """Write to a file, or else to stdout. Only its owner can read a new file that `is_private`."""
    if output is None:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    try:
        with open(
            output, "wb", opener=partial(os.open, mode=0o600 if is_private else 0o666)
        ) as file:
            file.writelines(chunks)
    except OSError as error:
        raise CommandError(f"Cannot write {output}: {error.strerror}.") from None


def printable(value: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def say(result: str) -> None:
    console.print(printable(result), soft_wrap=True)


def note(message: str) -> None:
    messages.print(printable(message))
