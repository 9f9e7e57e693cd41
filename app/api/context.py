"""The parameter types that the routes share, and their access to the worker."""

from typing import Annotated

from fastapi import Query, Request

from app.api import examples
from app.worker.worker import Worker

Name = Annotated[str, examples.NAME]
After = Annotated[str, Query(description="List the models that follow this name.")]
Contains = Annotated[
    str,
    Query(max_length=300, description="Only the names that have each of these words, in any case."),
]
PageLimit = Annotated[int, Query(ge=1, le=1000)]


def worker_of(request: Request) -> Worker:
    worker: Worker = request.scope["state"]["worker"]
    return worker
