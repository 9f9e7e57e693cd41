"""`driftline relabel`: give one example another label."""

from app.cli.examples.rebuilding import follow
from app.cli.labels import Matcher
from app.cli.output import say
from app.cli.validation import spec_of
from app.errors import quoted
from driftline import Client
from driftline.examples import is_unfinished

_REMARKS = {
    "learned": "No rebuild follows, so any earlier label stays learned beside it.",
    "held": "The label is held until its prediction expires.",
    "not_learned": "The model is frozen, so it has not learned the label.",
}


def relabel(client: Client, model: str, id: str, label: str, *, wait: bool) -> None:
    value = Matcher(spec_of(client.get_model(model))).value(label)
    reply = client.relabel(model, id, value)
    is_known = reply["status"] == "duplicate"
    say(f"{quoted(id)} {'already has' if is_known else 'now has'} the label {quoted(value)}.")
    status = client.rebuild_status(model)
    # A relabelling that was sent twice may still have its rebuild ahead.
    if reply.get("rebuild") or (is_known and is_unfinished(status)):
        follow(client, status, wait=wait)
    elif remark := _REMARKS.get(reply["status"]):
        say(remark)
