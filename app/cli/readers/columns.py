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
    DATE = "date"
    LIST = "list"


def assign_roles(source: Source, names: Sequence[str], options: Options) -> dict[int, Role]:
    """Return, by column position, the roles that flags and default column names assign."""
    roles: dict[int, Role] = {}
    for flag, name in options.named_columns():
        if not (positions := positions_of(names, name)):
            raise CommandError(
                f"--{flag}: {source.name} has no column {quoted(name)}. It has {listed(names)}."
            )
        for position in positions:
            if (other := roles.setdefault(position, Role(flag))) != flag:
                raise CommandError(f"{quoted(name)} is given to --{other} and to --{flag}.")

    for role, customary in (
        (Role.LABEL, LABEL_NAMES[:1]),
        (Role.LABEL, LABEL_NAMES[1:]),
        (Role.ID, ["id"]),
        (Role.TEXT, ["text"]),
    ):
        found = [p for p, name in enumerate(names) if name.lower() in customary and p not in roles]
        is_one_name = len({names[position] for position in found}) == 1
        if is_one_name and (role is Role.TEXT or role not in roles.values()):
            roles |= dict.fromkeys(found, role)
    return roles


def positions_of(names: Sequence[str], wanted: str) -> list[int]:
    """Find columns by their name, by their name in another letter case, or by a number from 1."""
    alike = {name for name in names if name.casefold() == wanted.casefold()}
    if wanted in alike or len(alike) == 1:
        spelling = wanted if wanted in alike else alike.pop()
        return [position for position, name in enumerate(names) if name == spelling]
    return [int(wanted) - 1] if wanted.isdecimal() and 0 < int(wanted) <= len(names) else []


def refuse_column_flags(options: Options, format: str) -> None:
    for own, name in options.named_columns():
        raise CommandError(f"{flag(own, name)}: {format} has no columns.")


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
            if own := {name: 0 for p, name in enumerate(self.names) if self.roles[p] is role}:
                note(f"{'Not used' if role is Role.IGNORE else role.title()}: {listed([*own])}.")

    def item(self, values: Iterable[tuple[int, Any]]) -> dict[str, Any]:
        """Build an API item from a row's (position, value) pairs. None is a missing value.

        Columns of one name make a list or one text. Raises `ValueError` for two labels or ids.
        """
        features: dict[str, Any] = {}
        item: dict[str, Any] = {"features": features}
        texts = dict.fromkeys(self._texts)
        for position, value in values:
            name, role = self.names[position], self.roles[position]
            if role is Role.TEXT:
                texts[name] = (
                    f"{texts[name]}\n{value}" if texts[name] and value else texts[name] or value
                )
            elif role in (Role.LABEL, Role.ID):
                own = (
                    cell_parsing.label(value) if role is Role.LABEL and value is not None else value
                )
                if own is not None and item.setdefault(role.value, own) != own:
                    raise ValueError(
                        f"{quoted(name)} is both {quoted(item[role])} and {quoted(own)}, but a "
                        f"row has one {role}. To take only one column, give --{role} its number."
                    )
            elif role is not Role.IGNORE:
                earlier = features.get(name)
                features[name] = value if earlier is None else _joined(earlier, value)
        return item | {"text": as_text(texts)} if texts else item


def _joined(earlier: Any, value: Any) -> Any:
    if value is None:
        return earlier
    return [*earlier, value] if isinstance(earlier, list) else [earlier, value]
