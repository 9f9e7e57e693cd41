"""The flags that select examples."""

from datetime import datetime
from typing import Annotated, Any, TypedDict

import typer


class Selection(TypedDict):
    """As the client's methods take it."""

    id: str | None
    from_revision: int | None
    to_revision: int | None
    from_time: datetime | None
    to_time: datetime | None


def _time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = None
    if time is None or time.tzinfo is None:
        raise typer.BadParameter(
            "Give a time with its zone, like 2026-03-01T09:30Z or 2026-03-01T09:30+01:00."
        )
    return time


def _option(help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Which examples", **more)


Id = Annotated[str | None, _option("The id of one example.")]
FromRevision = Annotated[int | None, _option("The first revision of a span.", min=0)]
ToRevision = Annotated[int | None, _option("The last revision of a span.", min=0)]
FromTime = Annotated[
    datetime | None, _option("The start, like 2026-03-01T09:30Z.", parser=_time, metavar="TIME")
]
ToTime = Annotated[
    datetime | None, _option("The end, which is itself in the span.", parser=_time, metavar="TIME")
]
