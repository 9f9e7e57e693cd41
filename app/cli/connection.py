"""How a command reaches its server."""

import os
from typing import Annotated

import typer

from app.settings import PREFIX
from driftline import Client

Url = Annotated[str, typer.Option(envvar=f"{PREFIX}URL", help="The server's address.")]


def api_key() -> str | None:
    return os.environ.get(f"{PREFIX}API_KEY")


def connect(url: str) -> Client:
    return Client(url, api_key=api_key())
