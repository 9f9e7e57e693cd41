"""The lines of a text file, gzipped or not."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from app.cli.output import CommandError

_GZIP = b"\x1f\x8b"
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")  # the latter stand for bytes that did not decode


def unreadable(path: Path, line: int, cause: str) -> CommandError:
    return CommandError(f"{path}, line {line}: {cause}")


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped."""
    if path.exists() and not path.is_file():
        raise CommandError(f"{path} is not a plain file. It has to be read twice.")
    number = 0
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            with io.TextIOWrapper(stream, "utf-16" if wide else "utf-8", "surrogateescape") as text:
                for number, line in enumerate(text, 1):
                    if _NOT_TEXT.search(line):
                        raise unreadable(path, number, "This is not UTF-8. Save the file as UTF-8.")
                    # Files that were joined have a byte-order mark at each seam.
                    if content := line.removeprefix("\ufeff").strip():
                        yield number, content
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
        raise CommandError(
            f"{path} is damaged or cut short after line {number}: {error}."
        ) from None
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
