"""Unpacking gzip, bzip2, xz and zip as they are read, and listing the files of a folder."""

import bz2
import gzip
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, NamedTuple

from app.cli.output import CommandError
from app.cli.readers.spool import Opener

_ZIP = b"PK\x03\x04"
_STREAMS: dict[re.Pattern[bytes], Callable[[IO[bytes]], Any]] = {
    re.compile(rb"\x1f\x8b"): gzip.open,
    re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"): bz2.open,
    re.compile(rb"\xfd7zXZ\x00"): lzma.open,
}
_ZSTD_7Z_RAR_OR_TAR = re.compile(
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[ \0]", re.DOTALL
)
_IN_A_WORKBOOK = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_NO_DATA = re.compile(
    r"\.|(readme|licen[cs]e)(\.txt|\.md)?$|(thumbs\.db|maildirfolder)$", re.IGNORECASE
)
_MOST_LAYERS = 3
_START_BYTES = 4096


class File(NamedTuple):
    path: PurePath  # within its folder or archive
    open: Opener

    def start(self) -> bytes:
        with self.open() as stream:
            return stream.read(_START_BYTES)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a failure to read or unpack into a message."""
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if reason := getattr(error, "strerror", None):
            raise CommandError(f"Cannot read {name}: {reason}.") from None
        raise CommandError(f"{name} is damaged or cut short: {error}.") from None


def opener_of(path: Path) -> Opener:
    return lambda: path.open("rb")


def files_in(folder: Path) -> Iterator[File]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        folders.sort()
        for path in (Path(parent, name) for name in sorted(names) if not _NO_DATA.match(name)):
            if path.is_file():  # a pipe or a socket would never end
                yield File(path.relative_to(folder), opener_of(path))


def decompressed(file: File) -> File:
    start = file.start()
    for signature, decompress in _STREAMS.items():
        if signature.match(start):
            return File(file.path, partial(_through, decompress, file.open))
    return file


def unpacked(name: str, file: File, stack: ExitStack) -> list[File]:
    """Return the file itself, or those in it. They can be read until `stack` is closed."""
    for _ in range(_MOST_LAYERS):
        start = (file := decompressed(file)).start()
        if _ZSTD_7Z_RAR_OR_TAR.match(start):
            raise CommandError(f"{name} is packed, but not as gzip, bzip2, xz or zip. Unpack it.")
        if not start.startswith(_ZIP):
            continue
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(file.open())))
        if _IN_A_WORKBOOK.intersection(archive.namelist()):
            break
        if len(files := _members(name, archive)) != 1:
            return files
        (file,) = files
    return [file]


def is_zip(file: File) -> bool:
    return file.start().startswith(_ZIP)


def _members(name: str, archive: zipfile.ZipFile) -> list[File]:
    def open_member(member: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return archive.open(member)
        except RuntimeError:
            raise CommandError(f"{name} has a password or a rare compression. Unpack it.") from None

    members = (member for member in archive.infolist() if not member.is_dir())
    files = (File(PurePosixPath(own.filename), partial(open_member, own)) for own in members)
    return sorted((own for own in files if not _NO_DATA.match(own.path.name)), key=lambda f: f.path)


@contextmanager
def _through(decompress: Callable[[IO[bytes]], Any], opener: Opener) -> Iterator[IO[bytes]]:
    with opener() as packed, decompress(packed) as stream:
        yield stream
