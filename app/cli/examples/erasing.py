"""`driftline erase`: erase one example, or a span once the user has agreed to its size."""

import typer

from app.cli.examples.rebuilding import follow
from app.cli.examples.selection import Selection
from app.cli.output import CommandError, printable, say
from app.cli.progress import progress_bar
from driftline import Client
from driftline.examples import is_unfinished


def erase(client: Client, model: str, selection: Selection, *, asks: bool, wait: bool) -> None:
    if all(value is None for value in selection.values()):
        raise CommandError(
            "Say which examples to erase: by --id, by --from-revision and --to-revision, or by "
            "--from-time and --to-time."
        )
    if asks and selection["id"] is None:
        count, last_revision = _measured(client, model, selection)
        if not count:
            say("This span has no kept example, so nothing is erased.")
            return
        question = f"Erase {_examples(count)} from '{printable(model)}' for good?"
        typer.confirm(question, abort=True, err=True)
        # Labels that came while the question waited were not agreed to.
        selection = selection | {"to_revision": last_revision}
    erasure = client.erase_examples(model, **selection, wait=False)
    say(f"Erased {_examples(erasure['erased'])}. {erasure['detail']}")
    if erasure["erased"] or is_unfinished(erasure["rebuild"]):
        follow(client, erasure["rebuild"], wait=wait)


def _measured(client: Client, model: str, span: Selection) -> tuple[int, int]:
    """Return the number of examples that erasing would take, and the last one's revision."""
    count = last_revision = 0
    with progress_bar("counting", None, transient=True) as advance:
        for example in client.list_examples(model, **span, rolled_back=True):
            count, last_revision = count + 1, example["revision"]
            advance(1)
    return count, last_revision


def _examples(count: int) -> str:
    return f"{count:,} example{'s' * (count != 1)}"
