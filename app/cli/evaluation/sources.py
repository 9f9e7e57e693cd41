"""Where the rows of a comparison come from: a file, or a server's model."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from app.cli.connection import connect
from app.cli.evaluation.specs import OF_THE_CLASSES
from app.cli.examples.listing import fetched
from app.cli.file_options import Options
from app.cli.output import CommandError
from app.cli.readers import DataFile, json_lines, open_file
from app.cli.readers.packing import File
from app.cli.readers.source import Source
from app.cli.readers.spool import spooled


class Rows(NamedTuple):
    file: DataFile
    classes: dict[str, Any] | None  # the fields of a spec that give them, unless the labels do


@contextmanager
def of_file(path: Path, options: Options) -> Iterator[Rows]:
    with open_file(path, options) as file:
        yield Rows(file, None)


@contextmanager
def of_model(url: str, model: str, options: Options) -> Iterator[Rows]:
    name = f"model '{model}'"
    with ExitStack() as stack:
        with connect(url) as client:
            spec, examples = client.get_model(model), client.list_examples(model)
            if (first := next(examples, None)) is None:
                why = "Send it labels first" if spec["max_examples"] else "Its 'max_examples' is 0"
                raise CommandError(f"The {name} has no kept examples to evaluate on. {why}.")
            opener = stack.enter_context(spooled(name, fetched(chain([first], examples))))
        source = Source(name, [File(PurePath(), opener)])
        file = DataFile(source, json_lines.reader(source, options))
        yield Rows(file, {field: spec[field] for field in OF_THE_CLASSES})
