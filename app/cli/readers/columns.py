"""Assigning roles to a table's columns, and turning a row into an item for the API."""

import shlex
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

from app.cli.file_options import Options
from app.cli.output import CommandError, note
from app.cli.readers import cell_parsing
from app.cli.readers.records import as_text
from app.cli.readers.source import Source
from app.errors import quoted

LABEL_NAMES = ("label", "class", "target")
SENTENCE_WORDS = 4

_MOST_NAMED = 8


class Role(StrEnum):
    """What a column is used for. A role that a flag can assign has the name of that flag."""

    LABEL = "label"
    ID = "id"
    TEXT = "text"
    CATEGORY = "category"
    IGNORE = "ignore"
    NUMBER = "number"
    BOOLEAN = "boolean"


def assign_roles(source: Source, names: Sequence[str], options: Options) -> dict[int, Role]:
    """Return, by column position, the roles that flags and default column names assign."""
    roles: dict[int, Role] = {}
    for flag, name in options.named_columns():
        if (position := _position(names, name)) is None:
            raise CommandError(
                f"--{flag}: {source.name} has no column {quoted(name)}. It has {listed(names)}."
            )
        if roles.setdefault(position, Role(flag)) != flag:
            raise CommandError(f"{quoted(name)} is given to --{roles[position]} and to --{flag}.")

    for role, customary in (
        (Role.LABEL, LABEL_NAMES[:1]),
        (Role.LABEL, LABEL_NAMES[1:]),
        (Role.ID, ["id"]),
        (Role.TEXT, ["text"]),
    ):
        found = [p for p, name in enumerate(names) if name.lower() in customary and p not in roles]
        if len(found) == 1 and (role is Role.TEXT or role not in roles.values()):
            roles[found[0]] = role
    return roles


def _position(names: Sequence[str], wanted: str) -> int | None:
    """Find a column by its name, by its name in another letter case, or by its number from 1."""
    if wanted in names:
        return names.index(wanted)
    alike = [p for p, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(alike) == 1:
        return alike[0]
    return int(wanted) - 1 if wanted.isdecimal() and 0 < int(wanted) <= len(names) else None


def no_label(source: Source, line: int, names: Sequence[str]) -> CommandError:
    return source.error(line, f"Which column is the label? Give --label one of {listed(names)}.")


def sentences_in(name: str, example: str) -> str:
    return (
        f"{quoted(name)} holds sentences, such as {quoted(example, 40)}. For their words give "
        f"{flag('text', name)}, and for whole values {flag('category', name)}."
    )


def flag(name: str, value: str) -> str:
    """Format a flag and its value as they would be typed in a shell."""
    return f"--{name} {shlex.quote(value)}"


def listed(names: Sequence[object]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(quoted(name, 40) for name in names[:_MOST_NAMED]) + more


class Table:
    def __init__(self, names: Sequence[str], roles: dict[int, Role]) -> None:
        self.names = names
        self.roles = roles
        self._texts = [names[p] for p in sorted(roles) if roles[p] is Role.TEXT]

    def describe(self) -> None:
        """Print each column's role, so that the user notices a column that was misread."""
        for role in Role:
            if own := [name for p, name in enumerate(self.names) if self.roles[p] is role]:
                note(f"{'Not used' if role is Role.IGNORE else role.title()}: {listed(own)}.")

    def item(self, values: Iterable[tuple[int, Any]]) -> dict[str, Any]:
        """Build an API item from a row's (position, value) pairs. None is a missing value."""
        features: dict[str, Any] = {}
        item: dict[str, Any] = {"features": features}
        texts = dict.fromkeys(self._texts)
        for position, value in values:
            match self.roles[position]:
                case Role.NUMBER | Role.CATEGORY | Role.BOOLEAN:
                    features[self.names[position]] = value
                case Role.TEXT:
                    texts[self.names[position]] = value
                case Role.LABEL if value is not None:
                    item["label"] = cell_parsing.label(value)
                case Role.ID if value is not None:
                    item["id"] = value
        return item | {"text": as_text(texts)} if texts else item
