"""Where the data is: a file, standard input or a folder. It can be read any number of times."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path, PurePath

from app.cli.file_options import USUAL_ENCODINGS
from app.cli.output import CommandError
from app.cli.readers.packing import File, files_in, opener_of, reading, unpacked
from app.cli.readers.records import Record
from app.cli.readers.spool import spooled
from app.errors import quoted

STANDARD_INPUT = Path("-")

_CHUNK_BYTES = 1 << 16
_MOST_NAMED = 5
# A zero byte, or a byte that did not decode. `surrogateescape` leaves a mark in place of such a
# byte, so that the error can name its line.
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


class Source:
    unit = "line"  # what its records are numbered by

    def __init__(self, name: str, files: list[File], encoding: str | None = None) -> None:
        """`files` are unpacked. Only mail can be in several."""
        self.name = name
        self.files = files
        self._encoding = encoding or "UTF-8"

    @property
    def file(self) -> File:
        if not self.files:
            raise CommandError(f"{self.name} holds no data file.")
        if len(self.files) > 1:
            names = ", ".join(quoted(str(own.path), 60) for own in self.files[:_MOST_NAMED])
            raise CommandError(
                f"{self.name} holds {len(self.files):,} files, such as {names}. Give one of them, "
                "since only mail is read from several."
            )
        return self.files[0]

    def error(self, line: int, cause: object) -> CommandError:
        return CommandError(f"{self.name}, {self.unit} {line}: {cause}")

    def lines(self) -> Iterator[str]:
        """Yield every line of the file, with its newline."""
        number = 0
        try:
            with (
                reading(self.name),
                self.file.open() as stream,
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
def open_source(path: Path, encoding: str | None) -> Iterator[Source]:
    """Open a path. Input that can be read only once, such as a pipe, is first copied to disk."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    with ExitStack() as stack:
        with reading(name):
            files = _files(name, path, stack)
        yield Source(name, files, encoding)


def _files(name: str, path: Path, stack: ExitStack) -> list[File]:
    if path == STANDARD_INPUT or (path.exists() and not (path.is_file() or path.is_dir())):
        copy = File(PurePath(), stack.enter_context(spooled(name, _chunks(name, path))))
        return unpacked(name, copy, stack)
    if not path.is_dir():
        return unpacked(name, File(PurePath(path.name), opener_of(path)), stack)
    files = [File(path.resolve().name / own.path, own.open) for own in files_in(path)]
    return unpacked(name, files[0], stack) if len(files) == 1 else files


def _chunks(name: str, path: Path) -> Iterator[bytes]:
    is_standard = path == STANDARD_INPUT
    with reading(name), nullcontext(sys.stdin.buffer) if is_standard else path.open("rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk
