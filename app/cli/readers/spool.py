"""A copy on disk of input that can be read only once. It may hold users' raw text."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias

from app.cli.output import CommandError

Opener: TypeAlias = Callable[[], AbstractContextManager[IO[bytes]]]


@contextmanager
def spooled(name: str, chunks: Iterable[bytes]) -> Iterator[Opener]:
    """The file has no name, so no other user can open it, and not even a kill leaves it behind."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(TemporaryFile())
            file.writelines(chunks)
            file.flush()
        except OSError as error:
            raise CommandError(
                f"Cannot copy {name} to a temporary file: {error.strerror}."
            ) from None
        yield lambda: io.BufferedReader(_Pass(file))


class _Pass(io.RawIOBase):
    """Reads a shared file from a position of its own, since several passes may be open at once."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
