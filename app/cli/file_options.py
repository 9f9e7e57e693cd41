"""The flags that say how to read a file. Every command that reads one has them all."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import typer

USUAL_ENCODINGS = (
    "cp1252 or latin-1 (Western European), cp1251 (Cyrillic) or utf-16 (Excel's Unicode Text)"
)


class Format(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    JSON_LINES = "jsonl"
    SVMLIGHT = "svmlight"
    ARFF = "arff"
    VOWPAL_WABBIT = "vw"
    FASTTEXT = "fasttext"
    EXCEL = "excel"
    PARQUET = "parquet"
    MAIL = "mail"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read a file. Each field but `needs_labels` holds the flag of the same name."""

    label: str | None = None
    id: str | None = None
    text: Sequence[str] = ()
    category: Sequence[str] = ()
    ignore: Sequence[str] = ()
    missing: Sequence[str] = ()
    header: bool | None = None
    flat: bool = False
    unlearned: bool = False
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    sheet: str | None = None
    encoding: str | None = None
    format: Format | None = None
    needs_labels: bool = True

    def named_columns(self) -> list[tuple[str, str]]:
        """Return a (flag, column name) pair for each column that a flag names."""
        single = [("label", self.label), ("id", self.id)]
        several = [("text", self.text), ("category", self.category), ("ignore", self.ignore)]
        return [(flag, name) for flag, name in single if name is not None] + [
            (flag, name) for flag, names in several for name in names
        ]


def _flag(name: str, kind: Any, help: str, *spellings: str, **more: Any) -> inspect.Parameter:
    option = typer.Option(*spellings, help=help, rich_help_panel="Reading the file", **more)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


_FLAGS = [
    _flag("label", str, "The label's column, by name or number.", metavar="COLUMN"),
    _flag("id", str, "The column of ids.", metavar="COLUMN"),
    _flag("text", list[str], "A column to split into words. Repeatable.", metavar="COLUMN"),
    _flag("category", list[str], "A column of categories. Repeatable.", metavar="COLUMN"),
    _flag("ignore", list[str], "A column to leave out. Repeatable.", metavar="COLUMN"),
    _flag("missing", list[str], "A cell that stands for a gap. Repeatable.", metavar="CELL"),
    _flag("header", bool, "Whether the first row names the columns.", "--header/--no-header"),
    _flag("flat", bool, "In JSON Lines, take the fields beside `text` as features.", "--flat"),
    _flag("unlearned", bool, "Of a model's examples, take even the unlearned.", "--unlearned"),
    _flag("decimal", DecimalMark, "The decimal mark, where the numbers do not tell."),
    _flag("dates", DateOrder, "How to read 01/02/2026, where other dates do not tell."),
    _flag("sheet", str, "A workbook's sheet, by name or number.", metavar="NAME"),
    _flag("encoding", str, f"If not UTF-8: {USUAL_ENCODINGS}, or another.", metavar="NAME"),
    _flag("format", Format, "The format, where the content does not tell."),
]


def with_file_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the file flags to a Typer command, and pass their values to it as `options`."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        values = {flag.name: arguments.pop(flag.name) for flag in _FLAGS}
        given = {name: value for name, value in values.items() if value is not None}
        command(**arguments, options=Options(**given))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    with_flags.__signature__ = inspect.Signature([*own, *_FLAGS])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {p.name: p.annotation for p in (*own, *_FLAGS)}
    return with_flags
