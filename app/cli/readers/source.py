"""The lines of a text file or of standard input, gzipped or not, as often as they are needed."""

import codecs
import gzip
import io
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from app.cli.output import CommandError, note
from app.cli.readers.records import Record
from app.errors import quoted

STANDARD_INPUT = Path("-")

_GZIP = b"\x1f\x8b"
_ZIP = "PK\x03\x04"
_BZIP2_XZ_OR_ZSTD = re.compile(rb"BZh[1-9]1AY&SY|\xfd7zXZ\x00|\x28\xb5\x2f\xfd")
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # first: its mark starts as UTF-16's does
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")  # the latter stand for bytes that did not decode
_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


class Source:
    def __init__(self, name: str, path: Path, encoding: str | None) -> None:
        self.name = name
        self._path = path
        self._encoding = encoding
        if encoding is None and (line := self._first_line_of_a_legacy_file()):
            self._encoding = "windows-1252"
            note(f"{name} is read as Windows-1252: line {line} is not UTF-8. See --encoding.")

    def error(self, line: int, cause: object) -> CommandError:
        return CommandError(f"{self.name}, line {line}: {cause}")

    def lines(self) -> Iterator[str]:
        """Every line, with its end."""
        for number, line in enumerate(self._decoded(), 1):
            if _NOT_TEXT.search(line):
                if line.startswith(_ZIP):
                    raise CommandError(f"{self.name} is a workbook or a zip file. Save it as CSV.")
                cause = f"This is not {self._encoding or 'UTF-8'} text"
                if "\x00" in line:
                    cause += ": it has a zero byte"
                raise self.error(number, f"{cause}. If it has another encoding, give --encoding.")
            # Joined files have a byte-order mark at each seam, and old ones end in Ctrl-Z.
            yield line.removeprefix("\ufeff").removesuffix("\x1a")

    def content(self, comment: str = "#") -> Iterator[tuple[int, str]]:
        """The lines that are neither blank nor comments, stripped, with their numbers."""
        for number, line in enumerate(map(str.strip, self.lines()), 1):
            if line and not line.startswith(comment):
                yield number, line

    def records(self, parse: Callable[[int, str], Record]) -> Iterator[Record]:
        """For formats with a row on each line. `parse` refuses one with a `ValueError`."""
        for number, line in self.content():
            try:
                yield parse(number, line)
            except ValueError as error:
                raise self.error(number, error) from None

    def _first_line_of_a_legacy_file(self) -> int | None:
        """A file with any UTF-8 in it is no legacy file: if the rest is not, it is damaged."""
        first = None
        for number, line in enumerate(self._decoded(), 1):
            if "\x00" in line or (not line.isascii() and _BEYOND_ASCII.search(line)):
                return None
            if first is None and not line.isascii():
                first = number
        return first

    def _decoded(self) -> Iterator[str]:
        lines_read = 0
        try:
            with self._path.open("rb") as raw:
                stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
                if _BZIP2_XZ_OR_ZSTD.match(start := stream.peek(10)):
                    raise CommandError(
                        f"{self.name} is compressed, but not by gzip. Unpack it first."
                    )
                marked = (
                    name for name, mark in _BYTE_ORDER_MARKS.items() if start.startswith(mark)
                )
                encoding = self._encoding or next(marked, "utf-8")
                with io.TextIOWrapper(stream, encoding, "surrogateescape") as text:
                    for line in text:
                        lines_read += 1
                        yield line
        except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
            raise CommandError(
                f"{self.name} is damaged or cut short after line {lines_read}: {error}."
            ) from None
        except LookupError:
            raise CommandError(f"--encoding: {quoted(self._encoding)} is not known.") from None
        except OSError as error:
            raise CommandError(f"Cannot read {self.name}: {error.strerror}.") from None


@contextmanager
def open_source(path: Path, encoding: str | None) -> Iterator[Source]:
    """What can be read only once, such as a pipe, is first copied to a temporary file."""
    if path != STANDARD_INPUT and (path.is_file() or not path.exists()):
        yield Source(str(path), path, encoding)
        return
    name = "standard input" if path == STANDARD_INPUT else str(path)
    with TemporaryDirectory(prefix="driftline-") as folder:
        copy = Path(folder, "input")
        try:
            with ExitStack() as files:
                is_piped = path == STANDARD_INPUT
                stream = sys.stdin.buffer if is_piped else files.enter_context(path.open("rb"))
                shutil.copyfileobj(stream, files.enter_context(copy.open("wb")))
        except OSError as error:
            raise CommandError(f"Cannot read {name}: {error.strerror}.") from None
        yield Source(name, copy, encoding)
