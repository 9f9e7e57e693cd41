"""Following a rebuild, and telling what it did."""

from app.cli.output import note, say
from app.cli.progress import progress_bar
from driftline import Client, Rebuild
from driftline.examples import is_unfinished

_POLL_SECONDS = 0.5


def follow(client: Client, status: Rebuild, *, wait: bool) -> None:
    if wait and is_unfinished(status):
        status = _finished(client, status)
    if is_unfinished(status):
        say(f"The rebuild is {status['state']}, and {status['progress'] or 0:.0%} done.")
    elif status["state"] == "done":
        say(f"Rebuilt at revision {status['revision']}.")
    say(status["detail"])


def _finished(client: Client, status: Rebuild) -> Rebuild:
    model, shown = status["model"], 0
    note(f"Rebuilding '{model}'. The server goes on with it if you stop this command.")
    with progress_bar("rebuilding", 100, transient=True) as advance:
        while is_unfinished(status):
            status = client.rebuild_status(model, wait=_POLL_SECONDS)
            reached = round(100 * (status["progress"] or 0))
            advance(reached - shown)
            shown = reached
    return status
