"""What a change of the spec means for a model, beside the new settings."""

from collections.abc import Iterator

from app.model.events import Change
from app.model.lineage import Need
from app.schemas.classes import as_json
from app.schemas.spec import Spec


def needs_after(before: Spec, change: Change, *, has_labels: bool) -> Iterator[Need]:
    """The reasons that it gives to learn the kept examples again."""
    after, position = change.spec, change.position
    if change.rebuild:
        yield Need("request", position, request=change.rebuild)
    if not (has_labels and before.max_examples and after.max_examples):
        return
    # A named algorithm is not rebuilt unasked, since its state would no longer be the paper's.
    if len(after.classes) > len(before.classes) and after.algorithm.is_guarded:
        yield Need("new_class", position, len(before.classes))
    if after.merges() != before.merges():
        yield Need("merge", position)
    if after.challenger and after.challenger != before.challenger:
        yield Need("challenger", position)


def renamings(before: Spec, after: Spec) -> Iterator[str]:
    """A phrase for each class that was renamed or merged."""
    merged_before, merges = before.merges(), after.merges()
    for number, (old, new) in enumerate(zip(before.classes, after.classes, strict=False)):
        if number in merges and number not in merged_before:
            yield f"{as_json(old)} into {as_json(after.classes[merges[number]])}"
        elif as_json(old) != as_json(new):
            yield f"{as_json(old)} to {as_json(new)}"
