"""What the routes share."""

from typing import Annotated

from fastapi import Query, Request

from app.api import examples
from app.models.host import Host

Name = Annotated[str, examples.NAME]
After = Annotated[str, Query(description="List the models that follow this name.")]
PageLimit = Annotated[int, Query(ge=1, le=1000)]


def host_of(request: Request) -> Host:
    host: Host = request.scope["state"]["host"]
    return host
