"""Writing CSV, with text escaped so that a spreadsheet does not run it as a formula."""

import csv
import io
from collections.abc import Iterable, Sequence

# What starts a formula, and the escape itself.
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def as_csv(
    header: Sequence[str], rows: Iterable[Sequence[str | float]], delimiter: str = ","
) -> bytes:
    """The result starts with a byte-order mark, which Excel needs to read it as UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: str | float) -> str | float:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_ESCAPED) else cell
