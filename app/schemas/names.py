"""What a model's name may be."""

import re

from app import limits
from app.errors import InvalidInput, quoted

_NAME = re.compile(r"(?!\.+\Z)[A-Za-z0-9._@+-]+")  # a URL cannot hold "." or ".."


def check_name(name: str) -> str:
    limits.check(len(name), limits.MODEL_NAME_CHARACTERS, "characters in a model's name")
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"{quoted(name)} is not a model name. Use the letters A to Z, digits and . _ - @ +, "
            "but not dots alone."
        )
    return name
