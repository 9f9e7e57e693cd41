"""Parsing JSON into plain Python values, with errors that say what is wrong."""

import re
from typing import Any

import pydantic_core

from app import limits
from app.errors import InvalidInput, TooLarge

_HALF_CHARACTER = re.compile(
    rb"""( \\\\ | \\u[dD][89abAB]\w\w \\u[dD][c-fC-F]\w\w | "id"\s*:\s*"[^"]*" )  # these stay
    | \\u[dD][89a-fA-F]\w\w""",
    re.VERBOSE,
)


def without_half_characters(json: bytes) -> bytes:
    r"""Drop what JavaScript's `slice` leaves of an emoji, but not from an id, which must be exact.

    >>> without_half_characters(rb'"a\ud83c \ud83c\udf81"').decode()
    '"a \\ud83c\\udf81"'
    """
    return _HALF_CHARACTER.sub(rb"\1", json)


def parse_json(json: bytes, subject: str = "The body") -> Any:
    """NaN and infinity are accepted here, so that they can be refused under their field's name."""
    try:
        return pydantic_core.from_json(json, allow_inf_nan=True)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise TooLarge(f"The limit is {limits.NESTING} levels of nesting.") from None
        hint = ""
        if "hex escape" in str(error):
            hint = " A string may hold half of a surrogate pair, as when an emoji is cut in two."
        elif json.startswith(b"\x1f\x8b"):
            hint = " Send it without compression."
        raise InvalidInput(f"{subject} is not valid JSON in UTF-8: {error}.{hint}") from None
