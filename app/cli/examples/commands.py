"""These commands' flags. As in `main`, what is slow to import is imported when it is needed."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.connection import Url, connect
from app.cli.examples import erasing, listing
from app.cli.examples.rebuilding import follow
from app.cli.examples.selection import FromRevision, FromTime, Id, Selection, ToRevision, ToTime
from app.cli.output import CommandError, check_output
from driftline.client import DEFAULT_URL

Model = Annotated[str, typer.Argument(help="The model's name.")]
Wait = Annotated[bool, typer.Option(help="Whether to stay until the model is rebuilt.")]


def add_to(cli: typer.Typer) -> None:
    panel = "Kept examples"
    for command in (examples, relabel, erase, rebuild):
        cli.command(rich_help_panel=panel)(command)
    for of_classes in (rename_class, merge_classes):
        settings = {"ignore_unknown_options": True}  # the class -1 is no flag
        cli.command(rich_help_panel=panel, context_settings=settings)(of_classes)


def examples(
    model: Model,
    id: Id = None,
    from_revision: FromRevision = None,
    to_revision: ToRevision = None,
    from_time: FromTime = None,
    to_time: ToTime = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The most to write.")] = None,
    rolled_back: Annotated[
        bool, typer.Option("--rolled-back", help="Also those that a rollback undid.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option(help="A file to write, in place of stdout.")
    ] = None,
    url: Url = DEFAULT_URL,
) -> None:
    """Write a model's labelled examples as JSON Lines, the oldest first."""
    check_output("--output", output)
    with connect(url) as client:
        found = client.list_examples(
            model,
            id=id,
            from_revision=from_revision,
            to_revision=to_revision,
            from_time=from_time,
            to_time=to_time,
            limit=limit,
            rolled_back=rolled_back,
        )
        listing.write_examples(found, output)


def relabel(
    model: Model,
    id: Annotated[str, typer.Option(help="The example's id.")],
    label: Annotated[str, typer.Option(help="Its right label.")],
    wait: Wait = True,
    url: Url = DEFAULT_URL,
) -> None:
    """Correct an example's label. The model unlearns the wrong one."""
    from app.cli.examples import relabelling

    with connect(url) as client:
        relabelling.relabel(client, model, id, label, wait=wait)


def erase(
    model: Model,
    id: Id = None,
    from_revision: FromRevision = None,
    to_revision: ToRevision = None,
    from_time: FromTime = None,
    to_time: ToTime = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase a span without asking.")] = False,
    wait: Wait = True,
    url: Url = DEFAULT_URL,
) -> None:
    """Erase one example or a span of them, from the archive and from the model."""
    selection = Selection(
        id=id,
        from_revision=from_revision,
        to_revision=to_revision,
        from_time=from_time,
        to_time=to_time,
    )
    with connect(url) as client:
        erasing.erase(client, model, selection, asks=not yes, wait=wait)


def rebuild(
    model: Model,
    spec: Annotated[
        str | None,
        typer.Option(help="The fields to change: a learner's kind, JSON, or a file with it."),
    ] = None,
    forget_unkept: Annotated[
        bool, typer.Option("--forget-unkept", help="Start blank even if not all examples are kept.")
    ] = False,
    status: Annotated[
        bool, typer.Option("--status", help="Start none, and show the present or latest one.")
    ] = False,
    wait: Wait = True,
    url: Url = DEFAULT_URL,
) -> None:
    """Learn the kept examples anew while the model serves, with any fields of its spec changed."""
    if status and (spec is not None or forget_unkept):
        raise CommandError("--status starts no rebuild, so it takes no --spec or --forget-unkept.")
    changes = {}
    if spec is not None:
        from app.cli.spec_flag import read_spec

        changes = {field: value for field, value in read_spec(spec).items() if field != "name"}
    with connect(url) as client:
        if status:
            found = client.rebuild_status(model)
        else:
            found = client.rebuild(model, changes, forget_unkept=forget_unkept, wait=False)
        follow(client, found, wait=wait)


def rename_class(
    model: Model,
    old: Annotated[str, typer.Argument(metavar="CLASS", help="Its present name.")],
    to: Annotated[str, typer.Option(help="Its new name, which no class may have.")],
    url: Url = DEFAULT_URL,
) -> None:
    """Give a class another name. No answer changes."""
    from app.cli.examples import classes

    with connect(url) as client:
        classes.rename(client, model, old, to)


def merge_classes(
    model: Model,
    merged: Annotated[list[str], typer.Argument(metavar="CLASS...", help="The classes that go.")],
    into: Annotated[str, typer.Option(help="The class that takes their examples.")],
    wait: Wait = True,
    url: Url = DEFAULT_URL,
) -> None:
    """Merge classes into another, and rebuild the model."""
    from app.cli.examples import classes

    with connect(url) as client:
        classes.merge(client, model, merged, into, wait=wait)
