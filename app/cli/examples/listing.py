"""`driftline examples`: a model's kept examples as JSON Lines."""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from app.cli.output import note, write_bytes
from app.cli.progress import progress_bar
from driftline import Example


def write_examples(examples: Iterator[Example], output: Path | None) -> None:
    # Take the first before the file is opened, so that a refusal does not empty it.
    if (first := next(examples, None)) is None:
        note("No kept example was found.")
    every = chain([first] if first else [], examples)
    # On a terminal, a bar would be drawn through the lines.
    is_on_screen = output is None and sys.stdout.isatty()
    write_bytes(map(_line, every) if is_on_screen else fetched(every), output, is_private=True)


def fetched(examples: Iterator[Example]) -> Iterator[bytes]:
    """Yield a line for each example, under a progress bar."""
    with progress_bar("fetching", None, transient=True) as advance:
        for example in examples:
            yield _line(example)
            advance(1)


def _line(example: Example) -> bytes:
    """Letters stay readable. All that a terminal might obey is escaped, and not only ASCII's."""
    line = json.dumps(example, ensure_ascii=False, separators=(",", ":"))
    if not line.isprintable():
        line = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)
    return f"{line}\n".encode()
