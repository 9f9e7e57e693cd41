"""The columns of a table: which is the label, the id and the text, and what a row then says."""

import shlex
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

from app.cli.file_options import Options
from app.cli.output import CommandError, note
from app.cli.readers import numerals
from app.cli.readers.records import as_text
from app.cli.readers.source import Source
from app.errors import quoted

LABEL_NAMES = ("label", "class", "target")
SENTENCE_WORDS = 4

_MOST_NAMED = 8


class Role(StrEnum):
    """Those that a flag gives have its name."""

    LABEL = "label"
    ID = "id"
    TEXT = "text"
    CATEGORY = "category"
    IGNORE = "ignore"
    NUMBER = "number"
    BOOLEAN = "boolean"


def assign_roles(source: Source, names: Sequence[str], options: Options) -> dict[int, Role]:
    """The roles that flags and customary names give, by position."""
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
    """By name, by name in another letter case, or by number from 1."""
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
    """As it would be typed."""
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
        """So that a column which was taken for something else does not go unnoticed."""
        for role in Role:
            if own := [name for p, name in enumerate(self.names) if self.roles[p] is role]:
                note(f"{'Not used' if role is Role.IGNORE else role.title()}: {listed(own)}.")

    def item(self, values: Iterable[tuple[int, Any]]) -> dict[str, Any]:
        """From a row's values by position, in which None is a missing one."""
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
                    item["label"] = numerals.label(value)
                case Role.ID if value is not None:
                    item["id"] = value
        return item | {"text": as_text(texts)} if texts else item
