"""The file of `driftline serve --models`: a JSON object of specs by name."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from app.cli.output import CommandError
from app.errors import ServiceError, quoted
from app.schemas.base import validate
from app.schemas.names import check_name
from app.schemas.requests import NewModel


class Listed(NamedTuple):
    name: str
    spec: NewModel
    submitted: dict[str, Any]


def read(path: Path) -> list[Listed]:
    try:
        bodies = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        json.dumps(bodies, ensure_ascii=False).encode()  # refuses a lone surrogate
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise CommandError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(bodies, dict) or not all(isinstance(body, dict) for body in bodies.values()):
        example = '{"spam": {"classes": ["ham", "spam"]}}'
        raise CommandError(f"{path} must hold specs by model name, as in {example}.")

    listed = []
    for name, body in bodies.items():
        try:
            spec = validate(NewModel, body)
            spec.check_name(name)
            listed.append(Listed(check_name(name), spec, body))
        except ServiceError as error:
            raise CommandError(f"{path}, model {quoted(name)}: {error}") from None
    return listed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{quoted(key)} is given twice")
    return dict(pairs)
