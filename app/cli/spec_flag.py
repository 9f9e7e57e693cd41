"""Reading the value of `--spec`: a learner's kind, a spec in JSON, or a file with one."""

import json
from pathlib import Path
from typing import Any

from app.cli.output import CommandError
from app.errors import quoted
from learners.registry import LEARNERS


def is_inline(text: str) -> bool:
    return text.lstrip().startswith("{")


def read_spec(text: str) -> dict[str, Any]:
    if text in LEARNERS:
        return {"learner": {"kind": text}}
    try:
        body = json.loads(text if is_inline(text) else Path(text).read_bytes())
    except OSError as error:
        raise CommandError(
            f"--spec {quoted(text)} is not JSON, a learner ({', '.join(LEARNERS)}) or a file that "
            f"can be read: {error.strerror}."
        ) from None
    except ValueError as error:
        raise CommandError(f"--spec {quoted(text)} is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise CommandError(f"--spec {quoted(text)} must hold a JSON object.")
    return body
