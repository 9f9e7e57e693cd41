"""Choosing how to rebuild a model, so that it never forgets what is not among its kept examples."""

import json
import logging
from dataclasses import dataclass, replace
from typing import Any

from app.errors import InvalidInput
from app.model.lineage import Lineage, Need
from app.schemas.base import validate
from app.schemas.replies import RebuildMethod, RebuildReason
from app.schemas.spec import Challenger, Spec
from app.schemas.spec_changes import for_rebuild
from app.store.protocol import NO_LIMIT, Checkpoint, Head

logger = logging.getLogger("driftline")

# A state that was learned under one value of these is of no use under another.
_DEFINING = ("learner", "drift", "preprocess", "positive_class", "encoder", "fold_categories")

# A checkpoint from before the examples is a start for these. The others concern all examples.
_CORRECTIONS: set[RebuildReason] = {"relabel", "erasure"}

# After these, a twin of the model would have other stats too.
_CHANGING_STATS: set[RebuildReason] = {"relabel", "erasure", "merge", "request"}

# Where a twin cannot be made, erasing more than this is worth learning the other examples again.
_FEW_ERASED = 10

DESCRIPTIONS: dict[RebuildMethod, str] = {
    "from_start": "A blank model learns all the kept examples, and takes the model's place.",
    "from_checkpoint": "Not all examples are kept, so the model starts from an earlier checkpoint, "
    "and learns those that came after it.",
    "in_place": "Not all examples are kept, so the model keeps what it knows. It drops the "
    "features that only erased examples had, and after any larger change it learns any kept "
    "examples once more.",
    "challenger": "The challenger learns the kept examples, and the model's own learner stays. "
    "Promote the challenger if it does better.",
}


@dataclass(frozen=True)
class Plan:
    method: RebuildMethod
    reasons: list[RebuildReason]
    spec: Spec  # of the rebuilt model
    base: Checkpoint | None = None
    teaches_model: bool = False  # its own learner, as against its challenger
    renews_challenger: bool = False
    may_miss_until: int = NO_LIMIT  # if a later example is not kept, its label would be lost
    leaves_needs: bool = False  # it only drops erased words, and a later rebuild does the rest

    @property
    def renews_stats(self) -> bool:
        is_twin = self.method in ("from_start", "from_checkpoint")
        return is_twin and not _CHANGING_STATS.isdisjoint(self.reasons)

    @property
    def encoders(self) -> set[str]:
        """Those that must read the examples again."""
        own = self.spec.encoder if self.teaches_model else None
        challenger = self.spec.challenger if self.renews_challenger else None
        return set(filter(None, [own, challenger.encoder if challenger else None]))

    @property
    def keeps_undo(self) -> bool:
        """Only for what an operator asked, or ordinary labels would overwrite that checkpoint."""
        return "erasure" in self.reasons or "request" in self.reasons


def choose(
    spec: Spec, lineage: Lineage, head: Head, position: int, first_erased: int | None
) -> Plan | None:
    """For a model at `position`, or None if nothing is to be done."""
    needs = [need for need in lineage.needs if _can_be_met(need, spec, lineage, head)]
    reasons = list(dict.fromkeys(need.reason for need in needs))
    if first_erased is not None and "erasure" not in reasons:
        reasons.append("erasure")
    if not reasons:
        return None
    target, forgets_unkept = _requested(spec, needs)
    is_new_challenger = "challenger" in reasons or target.challenger != spec.challenger
    plan = Plan("in_place", reasons, target, renews_challenger=is_new_challenger)

    def teaching(method: RebuildMethod, may_miss_until: int, **more: Any) -> Plan:
        return replace(
            plan, method=method, teaches_model=True, may_miss_until=may_miss_until, **more
        )

    if reasons == ["challenger"]:
        return replace(plan, method="challenger")
    if forgets_unkept:
        may_miss_until = position if spec.max_examples else NO_LIMIT
        return teaching("from_start", may_miss_until, renews_challenger=True)
    if lineage.is_covered(head.archive.missing_until):
        return teaching("from_start", lineage.missing_ignored, renews_challenger=True)

    changed = [need.subject for need in needs if need.reason in _CORRECTIONS]
    changed += [first_erased] if first_erased else []
    if any(getattr(spec, field) != getattr(target, field) for field in _DEFINING):
        plan = replace(plan, spec=with_challenger_for(spec, target), renews_challenger=True)
        if reasons == ["request"]:
            return replace(plan, method="challenger")
    elif set(reasons) <= _CORRECTIONS and (base := base_before(min(changed), lineage, head)):
        return teaching("from_checkpoint", base.position, base=base)
    is_large = set(reasons) - {*_CORRECTIONS, "challenger"} or head.archive.withdrawn > _FEW_ERASED
    return teaching("in_place", position) if is_large and head.archive.examples else plan


def erasure_alone(spec: Spec) -> Plan:
    """For a worker that lacks an encoder. It cannot teach, but erased words must not wait."""
    return Plan("in_place", ["erasure"], spec, leaves_needs=True)


def method_to_unlearn(position: int, lineage: Lineage, head: Head) -> RebuildMethod | None:
    """How the model can be made as if an example had always had its present label."""
    if lineage.is_covered(head.archive.missing_until):
        return "from_start"
    return "from_checkpoint" if base_before(position, lineage, head) else None


def base_before(position: int, lineage: Lineage, head: Head) -> Checkpoint | None:
    """The latest earlier state of the model after which all examples are kept."""
    bases = [
        own
        for own in head.checkpoints
        if head.archive.missing_until <= own.position < position
        and lineage.descends_from(own.position)
    ]
    return max(bases, key=lambda own: own.position, default=None)


def with_challenger_for(spec: Spec, target: Spec) -> Spec:
    """The target's live settings, with its learner as a challenger of the present one."""
    own = set(Challenger.model_fields)
    body: dict[str, Any] = target.as_dict() | {"challenger": target.model_dump(include=own)}
    positive = spec.positive_class if len(target.classes) == 2 else None
    return validate(Spec, body | spec.model_dump(include=own) | {"positive_class": positive})


def _can_be_met(need: Need, spec: Spec, lineage: Lineage, head: Head) -> bool:
    match need.reason:
        case "erasure":  # the store tells which are still to erase, but `erasure_alone` leaves one
            return need.subject > 0 and method_to_unlearn(need.subject, lineage, head) is not None
        case "relabel" | "new_class" | "sorted_labels" if spec.frozen:
            return False
        case "relabel":
            return method_to_unlearn(need.subject, lineage, head) is not None
        case "sorted_labels":
            return head.archive.examples > 0
    return True


def _requested(spec: Spec, needs: list[Need]) -> tuple[Spec, bool]:
    """The spec that the requests ask for, and whether one of them allows starting blank."""
    forgets_unkept = False
    for request in [json.loads(need.request) for need in needs if need.request]:
        try:
            spec = for_rebuild(spec, request["changes"])
            forgets_unkept |= request["forget_unkept"]
        except InvalidInput as error:
            logger.warning("A rebuild no longer fits the spec, and changes no field: %s", error)
    return spec, forgets_unkept
