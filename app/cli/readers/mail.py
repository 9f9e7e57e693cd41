"""Mail, labelled by its folder: mbox files, Maildirs and files of one message each."""

import re
from collections.abc import Iterator
from itertools import chain, count, takewhile
from pathlib import PurePath
from typing import IO, Any, NamedTuple

from app import limits
from app.cli.file_options import Options
from app.cli.output import CommandError, note
from app.cli.readers import cell_parsing
from app.cli.readers.columns import listed, refuse_column_flags
from app.cli.readers.packing import File, decompressed, reading
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source
from app.features.mail import read_mail

_BOM = b"\xef\xbb\xbf"
# Not every program escapes a line of a body that starts with "From ".
_SEPARATOR = re.compile(rb"From (\S* +\w{3},? .*\d:\d\d.*|(-|\S+@\S+|MAILER-DAEMON) *)\r?\n")
_HEADERS = re.compile(rb"\s*(?:[\w-]+:.*\n(?:[ \t].*\n)*){2}")
_OF_MAIL = re.compile(rb"^(from|received|return-path|delivered-to|message-id):", re.I | re.M)
_ENDINGS = re.compile(r"^\.|((^|\.)mbox|\.mbx|\.sbd)?(\.(gz|bz2|xz))?$", re.IGNORECASE)
_UNDELIVERED = "tmp"  # in a Maildir


class _Box(NamedTuple):
    file: File
    is_mbox: bool
    is_in_maildir: bool
    folders: tuple[str, ...]  # an mbox counts as one


def is_mail(file: File) -> bool:
    start = _start(file)
    has_headers = _HEADERS.match(start) and _OF_MAIL.search(start)
    return bool(file.path.suffix.lower() == ".eml" or _is_mbox(start) or has_headers)


def reader(source: Source, options: Options) -> Reader:
    refuse_column_flags(options, "Mail")
    source.unit = "message"
    with reading(source.name):
        boxes = _boxes(source)
    levels = zip(*(box.folders for box in boxes), strict=False)
    depth = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))
    is_one_folder = all(len(box.folders) == depth for box in boxes)
    if is_one_folder and not depth and options.needs_labels:
        raise CommandError(
            f"Mail is labelled by its folder, and {source.name} is in none. Give a folder that "
            "has a folder or an mbox file for each class."
        )

    def label_of(box: _Box) -> dict[str, Any]:
        """The name of the first folder that not all of the mail is in."""
        names = box.folders[-1:] if is_one_folder else box.folders[depth:]
        name = names[0] if names else "INBOX" * box.is_in_maildir
        return {"label": cell_parsing.label(name)} if name else {}

    def records() -> Iterator[Record]:
        numbers = count(1)
        for box in boxes:
            with reading(_printed(box.file)), decompressed(box.file).open() as stream:
                messages = _split(stream) if box.is_mbox else [stream.read(limits.BODY_BYTES)]
                for place, raw in enumerate(messages, 1):
                    item = read_mail(raw)._asdict() | label_of(box)
                    if not options.needs_labels:  # so that each prediction names its message
                        item["id"] = _printed(box.file) + f"#{place}" * box.is_mbox
                    yield Record(next(numbers), item)

    return records


def _boxes(source: Source) -> list[_Box]:
    maildirs = {own.path.parent.parent for own in source.files if _is_in_maildir(own.path)}
    boxes, others = [], []
    for file in source.files:
        parent = file.path.parent
        if parent.name == _UNDELIVERED and parent.parent in maildirs:
            continue
        if len(source.files) > 1 and not is_mail(file):
            others.append(_printed(file))
            continue
        is_in_maildir = _is_in_maildir(file.path)
        is_mbox = _is_mbox(_start(file))
        # One message that was saved from an mbox still starts with its separator.
        is_folder = is_mbox and (
            _ENDINGS.sub("", file.path.name) != file.path.name or _has_several(file)
        )
        path = parent.parent if is_in_maildir else file.path if is_folder else parent
        folders = filter(None, (_ENDINGS.sub("", _text(name)) for name in path.parts))
        boxes.append(_Box(file, is_mbox, is_in_maildir, tuple(folders)))
    if not boxes:
        raise CommandError(f"{source.name} holds no mail.")
    if others:
        note(f"Passed over, since they are not mail: {listed(others)}.")
    return boxes


def _is_in_maildir(path: PurePath) -> bool:
    """A class may be called "new" too, but a Maildir's names for its files start with the time."""
    is_delivered = re.match(r"[0-9]{9,}[._].+\.", path.name) and path.suffix != ".eml"
    return path.parent.name == "cur" or (path.parent.name == "new" and bool(is_delivered))


def _start(file: File) -> bytes:
    return decompressed(file).start().removeprefix(_BOM)


def _is_mbox(start: bytes) -> bool:
    separator = _SEPARATOR.match(start)
    return bool(separator and re.match(rb"[\w-]+:", start[separator.end() :]))


def _has_several(file: File) -> bool:
    with decompressed(file).open() as stream:
        messages = _split(stream)
        return all(next(messages, None) for _ in range(2))


def _split(mbox: IO[bytes]) -> Iterator[bytes]:
    """The standard library's reader needs a path, which a packed file lacks."""
    next(mbox, None)
    lines: list[bytes] = []
    for line in chain(mbox, [b"From -\n"]):
        if not (line.startswith(b"From ") and _SEPARATOR.fullmatch(line)):
            lines.append(line)
        elif lines:
            yield b"".join(lines)
            lines.clear()


def _printed(file: File) -> str:
    return _text(file.path.as_posix())


def _text(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="replace").decode()
