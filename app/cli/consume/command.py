"""The command's flags. As in `main`, what is slow to import is imported when it is needed."""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from app import limits
from app.cli.connection import Url
from app.cli.consume.pipeline import Plan
from app.cli.consume.queue import Names, Queue
from app.cli.consume.route import BatchRoute
from app.cli.consume.running import run
from app.cli.output import CommandError
from app.settings import PREFIX
from driftline.client import DEFAULT_URL

_LONGEST_NAME = 249  # as in Kafka, and short enough to be a part of an id


class Kind(StrEnum):
    INSTANCES = "instances"
    LABELS = "labels"


def consume(
    kind: Annotated[Kind, typer.Argument(help="What the messages are.")],
    model: Annotated[str, typer.Option(help="The model that answers or learns.")],
    queue: Annotated[
        str, typer.Option(envvar=f"{PREFIX}QUEUE", help="redis://HOST:PORT or kafka://HOST:PORT")
    ],
    source: Annotated[str, typer.Option("--from", help="The stream or topic to read.")],
    output: Annotated[
        str | None, typer.Option("--to", help="A stream or topic for the predictions.")
    ] = None,
    dead_letters: Annotated[
        str | None, typer.Option(help="Where bad messages go.", show_default="FROM.dead")
    ] = None,
    group: Annotated[
        str | None, typer.Option(help="The consumer group.", show_default="driftline.MODEL")
    ] = None,
    wait_seconds: Annotated[
        float, typer.Option(min=0, help="How long a label waits for its prediction.")
    ] = 600,
    batch: Annotated[
        int, typer.Option(min=1, max=limits.BATCH_ITEMS, help="The most messages in a request.")
    ] = 2000,
    until_empty: Annotated[
        bool, typer.Option("--until-empty", help="Stop when no message is left.")
    ] = False,
    takeover_seconds: Annotated[
        float, typer.Option(min=1, max=3600, help="The silence after which a consumer is dead.")
    ] = 30,
    kafka_config: Annotated[
        Path | None,
        typer.Option(envvar=f"{PREFIX}KAFKA_CONFIG", help="A file of librdkafka's settings."),
    ] = None,
    transactions: Annotated[
        bool, typer.Option(help="On Kafka, write and acknowledge in one step.")
    ] = True,
    url: Url = DEFAULT_URL,
) -> None:
    """Feed a model instances or labels from a Redis stream or a Kafka topic."""
    if output is not None and kind is Kind.LABELS:
        raise CommandError("--to is for predictions, so it goes with `instances` only.")
    names = Names(source, group or f"driftline.{model}", output, dead_letters or f"{source}.dead")
    _check(names)
    new_queue = _queue_at(queue, names, takeover_seconds, kafka_config, transactions)
    path = "/predict/batch" if kind is Kind.INSTANCES else "/feedback/batch"
    with BatchRoute(url, path, model) as route:
        run(new_queue, route, Plan(batch, wait_seconds, output is not None, until_empty))


def _check(names: Names) -> None:
    streams = [
        name for name in (names.source, names.output, names.dead_letters) if name is not None
    ]
    if len(set(streams)) < len(streams):
        raise CommandError("--from, --to and --dead-letters must all differ.")
    for name in streams:
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise CommandError(f"A stream's name has 1 to {_LONGEST_NAME} printable characters.")
        if "://" in name:
            raise CommandError("Give the address as --queue, and only names in the other flags.")


def _queue_at(
    url: str, names: Names, takeover_seconds: float, kafka_config: Path | None, transactions: bool
) -> Callable[[], Queue]:
    if url.startswith(("redis://", "rediss://")):
        from app.cli.consume.redis.stream import RedisStream

        return partial(RedisStream, url, names, takeover_seconds)
    if brokers := re.fullmatch(r"kafka://([\w.:,\[\]-]+)/?", url):
        if not find_spec("confluent_kafka"):
            raise CommandError(
                "Kafka needs the extra `kafka`. In Driftline's folder: pip install '.[kafka]'"
            )
        from app.cli.consume.kafka.settings import read_settings
        from app.cli.consume.kafka.topic import KafkaTopic

        settings = read_settings(brokers[1], names.group, takeover_seconds, kafka_config)
        return partial(KafkaTopic, settings, names, transactions)
    # The URL may hold a password, so it is not repeated.
    raise CommandError(
        "--queue must be redis://host:port/db, rediss://… or kafka://host:port,host:port. "
        "Kafka's user and password go in --kafka-config."
    )
