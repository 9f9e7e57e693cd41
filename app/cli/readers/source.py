"""Reading the lines of a text file or of standard input, gzipped or not, any number of times."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, cast

from app.cli.file_options import USUAL_ENCODINGS
from app.cli.output import CommandError
from app.cli.readers.records import Record
from app.cli.readers.spool import Opener, spooled
from app.errors import quoted

STANDARD_INPUT = Path("-")

_CHUNK_BYTES = 1 << 16
_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_BZIP2_XZ_OR_ZSTD = re.compile(rb"BZh[1-9]1AY&SY|\xfd7zXZ\x00|\x28\xb5\x2f\xfd")
# A zero byte, or a byte that did not decode. `surrogateescape` leaves a mark in place of such a
# byte, so that the error can name its line.
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


class Source:
    def __init__(self, name: str, opener: Opener, encoding: str | None) -> None:
        self.name = name
        self._open = opener
        self._encoding = encoding or "UTF-8"

    def error(self, line: int, cause: object) -> CommandError:
        return CommandError(f"{self.name}, line {line}: {cause}")

    def lines(self) -> Iterator[str]:
        """Yield every line of the file, with its newline."""
        number = 0
        try:
            with (
                self._open_bytes() as stream,
                io.TextIOWrapper(stream, self._encoding, "surrogateescape") as text,
            ):
                for number, line in enumerate(text, 1):
                    if _NOT_TEXT.search(line):
                        raise self._not_text(number, has_zero="\x00" in line)
                    # Joined files have a byte-order mark at each seam, and old ones end in Ctrl-Z.
                    yield line.removeprefix("\ufeff").removesuffix("\x1a")
        except UnicodeError:
            raise self._not_text(number + 1) from None
        except LookupError:
            raise CommandError(
                f"--encoding: {quoted(self._encoding)} is not known. Try {USUAL_ENCODINGS}."
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise CommandError(
                f"{self.name} is damaged or cut short after line {number}: {error}."
            ) from None
        except OSError as error:
            raise CommandError(f"Cannot read {self.name}: {error.strerror}.") from None

    def content(self, comment: str = "#") -> Iterator[tuple[int, str]]:
        """Yield the number and the stripped text of each line that is not blank or a comment."""
        for number, line in enumerate(map(str.strip, self.lines()), 1):
            if line and not line.startswith(comment):
                yield number, line

    def records(self, parse: Callable[[int, str], Record]) -> Iterator[Record]:
        """Parse a format with one row on each line. `parse` raises `ValueError` for a bad row."""
        for number, line in self.content():
            try:
                yield parse(number, line)
            except ValueError as error:
                raise self.error(number, error) from None

    def _not_text(self, line: int, *, has_zero: bool = False) -> CommandError:
        detail = ": it has a zero byte" if has_zero else ""
        return self.error(
            line,
            f"This is not {self._encoding} text{detail}. If the file has another encoding, name it "
            f"with --encoding, such as {USUAL_ENCODINGS}.",
        )

    @contextmanager
    def _open_bytes(self) -> Iterator[BinaryIO]:
        """Open the file, unpacking it if it is gzipped. Other archives are refused by name."""
        with self._open() as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            start = stream.peek(10)
            if start.startswith(_ZIP):
                raise CommandError(f"{self.name} is a workbook or a zip file. Save it as CSV.")
            if _BZIP2_XZ_OR_ZSTD.match(start):
                raise CommandError(f"{self.name} is compressed, but not by gzip. Unpack it first.")
            yield cast(BinaryIO, stream)


@contextmanager
def open_source(path: Path, encoding: str | None) -> Iterator[Source]:
    """Open a path. Input that can be read only once, such as a pipe, is first copied to disk."""
    if path != STANDARD_INPUT and (path.is_file() or not path.exists()):
        yield Source(str(path), lambda: path.open("rb"), encoding)
        return
    name = "standard input" if path == STANDARD_INPUT else str(path)
    with spooled(name, _chunks(name, path)) as opener:
        yield Source(name, opener, encoding)


def _chunks(name: str, path: Path) -> Iterator[bytes]:
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise CommandError(f"Cannot read {name}: {error.strerror}.") from None
