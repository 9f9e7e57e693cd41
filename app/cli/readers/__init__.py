"""Readers of data files. Only that of workbooks holds a whole file in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from app.cli.file_options import Options
from app.cli.readers import formats
from app.cli.readers.records import Reader, Record
from app.cli.readers.source import Source, open_source

__all__ = ["DataFile", "Options", "Record", "open_file"]


class DataFile(NamedTuple):
    source: Source
    records: Reader


@contextmanager
def open_file(path: Path, options: Options) -> Iterator[DataFile]:
    """Open a data file with the reader for its format. The path `-` is standard input."""
    with open_source(path, options.encoding) as source:
        reader = formats.READERS[options.format or formats.detect(source)]
        yield DataFile(source, reader(source, options))
