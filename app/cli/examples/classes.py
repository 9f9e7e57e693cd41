"""`driftline rename-class` and `merge-classes`.

The API does both with one field. Here each refuses to do the other's job, so that a slip in a name
cannot merge two classes.
"""

from collections.abc import Sequence

from app.cli.examples.rebuilding import follow
from app.cli.output import CommandError, note, say
from app.cli.readers import cell_parsing
from app.cli.readers.columns import listed
from app.errors import quoted
from app.schemas.classes import Class, as_key
from driftline import Client


def rename(client: Client, model: str, old: str, new: str) -> None:
    classes = _classes(client, model)
    value = _like(classes.get(old, old), new)
    if old in classes and as_key(value) in classes.keys() - {old}:
        raise CommandError(
            f"{quoted(new)} is a class already. To merge {quoted(old)} into it, use "
            "`driftline merge-classes`."
        )
    client.rename_classes(model, {old: classes.get(new, value)})
    say(f"{quoted(old)} is now called {quoted(value)}. A label may still have the old name.")


def merge(client: Client, model: str, merged: Sequence[str], into: str, *, wait: bool) -> None:
    classes = _classes(client, model)
    if into not in classes:
        raise CommandError(
            f"--into: {quoted(into)} is not one of the classes {listed([*classes.values()])}. "
            "To give a class a new name, use `driftline rename-class`."
        )
    if not (others := [name for name in dict.fromkeys(merged) if name != into]):
        raise CommandError(f"Name a class other than {quoted(into)} to merge into it.")
    note(f"Merging the classes of '{model}'.")  # the server may take some seconds to answer
    spec = client.rename_classes(model, dict.fromkeys(others, classes[into]), wait=False)
    say(f"Merged {listed(others)} into {quoted(into)}. The classes are {listed(spec['classes'])}.")
    if "rebuild" in spec:
        follow(client, spec["rebuild"], wait=wait)


def _classes(client: Client, model: str) -> dict[str, Class]:
    return {as_key(value): value for value in client.get_model(model)["classes"]}


def _like(old: Class, new: str) -> Class:
    """A command line has only strings. A class that is a number or a boolean may stay one."""
    parsed = cell_parsing.label(new)
    return new if isinstance(old, str) or isinstance(parsed, float) else parsed
