"""Printing. Users' text is never read as markup or as a terminal's control codes."""

from rich.console import Console

console = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


class CommandError(Exception):
    """A command cannot go on. The message says why."""


def printable(value: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def note(message: str) -> None:
    messages.print(printable(message))
