"""JSON Lines: on each line an object with `label`, and `text` or `features`, and maybe more."""

from typing import Any

from pydantic_core import from_json

from app.errors import quoted

_FIELDS = ("label", "text", "features", "id", "weight", "amend")
_FORM = "JSON Lines has one whole object on each line."


def parse(line: str) -> tuple[dict[str, Any], list[str]]:
    try:
        row = from_json(line)
    except ValueError as error:
        cause = str(error).replace("line 1 column", "column")
        raise ValueError(f"This is not JSON: {cause}. {_FORM}") from None
    if not isinstance(row, dict):
        raise ValueError(f"This is not an object. {_FORM}")
    if "label" not in row or (row.get("text") is None and row.get("features") is None):
        raise ValueError(
            f"A row needs 'label', and 'text' or 'features'. This has {quoted(list(row))}."
        )
    item = {field: row.pop(field) for field in _FIELDS if field in row}
    return item, list(row)
