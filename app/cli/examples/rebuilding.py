"""Following a rebuild, and telling what it did."""

from app.cli.output import note, say
from app.cli.progress import progress_bar
from driftline import Client, Rebuild

_POLL_SECONDS = 0.5
_UNFINISHED = ("waiting", "running")


def follow(client: Client, status: Rebuild, *, wait: bool) -> None:
    if wait and status["state"] in _UNFINISHED:
        status = _finished(client, status)
    if status["state"] in _UNFINISHED:
        say(f"The rebuild is {status['state']}, and {status['progress'] or 0:.0%} done.")
    elif status["state"] == "done":
        say(f"Rebuilt at revision {status['revision']}.")
    say(status["detail"])


def _finished(client: Client, status: Rebuild) -> Rebuild:
    model, shown = status["model"], 0
    note(f"Rebuilding '{model}'. The server goes on with it if you stop this command.")
    with progress_bar("rebuilding", 100, transient=True) as advance:
        while status["state"] in _UNFINISHED:
            status = client.rebuild_status(model, wait=_POLL_SECONDS)
            reached = round(100 * (status["progress"] or 0))
            advance(reached - shown)
            shown = reached
    return status
