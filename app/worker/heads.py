"""Reading a model's head, its small record in the store, without loading the model."""

import functools

from app.model import migrations
from app.model.kept import LabelNote
from app.model.records import VERSION, Origin, StoredSpec, decode_record, encode_record
from app.schemas.classes import Classes
from app.schemas.spec import Spec
from app.store.archive import AS_SERVED
from app.store.protocol import NO_LIMIT, Head, Limits


def spec_in(head: Head) -> Spec:
    """Return the model's spec, converted to the current format if the model is in an older one."""
    spec = _parsed(head.spec)
    return migrated(spec, head) if is_of_older_format(head) else spec


def is_of_older_format(head: Head) -> bool:
    # The spec's version is the model's, since every replacement of the state rewrites the spec.
    return head.spec[0] < VERSION


def migrated(spec: Spec, head: Head) -> Spec:
    submitted = decode_record(head.origin, Origin).submitted
    return StoredSpec(
        migrations.live_spec(StoredSpec.of(spec).json, head.spec[0], submitted)
    ).parse()


def is_unfilled(head: Head) -> bool:
    """Return whether an import or a copy has created the model but not yet written its state."""
    return not head.snapshots and not decode_record(head.origin, Origin).starts_blank


def store_limits(spec: Spec) -> Limits:
    rule, assumed = spec.on_expiry, AS_SERVED
    if rule and rule.label is not None:
        assumed = Classes(spec.classes).index(rule.label)
    return Limits(
        label_ttl_microseconds=round(spec.label_ttl_seconds * 1e6),
        max_pending=spec.max_pending or NO_LIMIT,
        max_pending_bytes=spec.max_pending_bytes or NO_LIMIT,
        max_labelled_ids=spec.max_labelled_ids,
        logs_expiry=rule is not None,
        holds_labels=spec.holds_labels,
        max_examples=spec.max_examples,
        max_example_bytes=spec.max_example_bytes,
        example_ttl_microseconds=round(spec.example_ttl_seconds * 1e6),
        is_frozen=spec.frozen,
        assumed_label=assumed,
        assumed_note=encode_record(LabelNote(None, rule.weight, None)) if rule else b"",
    )


@functools.lru_cache(256)  # a sweep parses every model's spec, and many are equal
def _parsed(spec: bytes) -> Spec:
    return decode_record(spec, StoredSpec).parse()
