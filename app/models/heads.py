"""What a model's head says, without loading the model."""

import functools

from app.models import migrations
from app.models.records import VERSION, Origin, StoredSpec, unseal
from app.models.spec import Spec
from app.store.protocol import Head


def spec_in(head: Head) -> Spec:
    """As it is, or will be once the model is migrated."""
    spec = _parsed(head.spec)
    return migrated(spec, head) if is_of_older_format(head) else spec


def is_of_older_format(head: Head) -> bool:
    return head.spec[0] < VERSION  # whatever puts a new state in place also seals the spec anew


def migrated(spec: Spec, head: Head) -> Spec:
    submitted = unseal(head.origin, Origin).submitted
    return StoredSpec(
        migrations.live_spec(StoredSpec.of(spec).json, head.spec[0], submitted)
    ).parse()


def is_unfilled(head: Head) -> bool:
    return not head.snapshots and not unseal(head.origin, Origin).starts_blank


@functools.lru_cache(256)  # a sweep reads every model's, and many tend to share one
def _parsed(spec: bytes) -> Spec:
    return unseal(spec, StoredSpec).parse()
