"""Reading a model's head, its small record in the store, without loading the model."""

import functools

from app.model import migrations
from app.model.records import VERSION, Origin, StoredSpec, decode_record
from app.schemas.spec import Spec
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
    ttl = round(spec.label_ttl_seconds * 1e6)
    waiting = spec.max_pending or NO_LIMIT, spec.max_pending_bytes or NO_LIMIT
    logs_expiry = spec.on_expiry is not None
    return Limits(ttl, *waiting, spec.max_labelled_ids, logs_expiry, spec.holds_labels)


@functools.lru_cache(256)  # a sweep parses every model's spec, and many are equal
def _parsed(spec: bytes) -> Spec:
    return decode_record(spec, StoredSpec).parse()
