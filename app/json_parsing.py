"""Parsing JSON into plain Python values, with errors that say what is wrong."""

from typing import Any

import pydantic_core

from app import limits
from app.errors import InvalidInput, TooLarge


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
