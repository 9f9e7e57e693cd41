"""The names of the text fields and features that a model is taught with, and never their values."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from app.model.model import Model
from app.schemas.finding import FeatureField, FeatureKind, Fields
from app.schemas.items import Sent
from app.service.rebuilding.reading import PAGE_BYTES, readable
from app.worker.threads import offload
from app.worker.worker import Worker
from learners.scaling.names import INTERCEPT, SENTINEL_PREFIX, WORD_PREFIX
from learners.sparse.weight_table import WeightTable

_PAGE_EXAMPLES, _ENOUGH_EXAMPLES = 100, 20
_LARGEST_WEIGHTS = 100_000
_WORK_ON_A_WEIGHT = 50  # as an amount of data
_MOST_TEXTS, _MOST_FEATURES = 20, 100

_FROM_A_TIMESTAMP = re.compile(r"\.(hour=\d\d:00|weekday=[A-Z][a-z]{2})\Z")


class _Sighting(NamedTuple):
    name: str | None  # None for a text that is a plain string
    kind: FeatureKind | None = None  # None for a text


async def fields(worker: Worker, name: str) -> Fields:
    """From the latest kept examples. Without any, the names of the weights must tell."""
    if sent := await _latest_instances(worker, name):
        nbytes, sightings = sum(len(own.features) for own in sent), _in_instances(sent)
    else:
        table = await worker.read(name, _weights_of_commonest_class)
        nbytes, sightings = _WORK_ON_A_WEIGHT * len(table.raw), _in_weights(table)
    return await offload(nbytes, _commonest, name, sightings)


async def _latest_instances(worker: Worker, name: str) -> list[Sent]:
    """It looks ever further back while they are few, as they are after a rollback."""
    end, lineage = await worker.read(
        name, lambda model: (model.cursor.position, model.lineage.copy()), quick=True
    )
    found, reach = list[Sent](), _PAGE_EXAMPLES
    while end and len(found) < _ENOUGH_EXAMPLES:
        after = max(end - reach, 0)
        page = await worker.store.archive.page(name, after, _PAGE_EXAMPLES, PAGE_BYTES)
        kept = readable(name, (own for own in page.examples if own.position <= end))
        found += [own.sent for own in kept if own.is_learned_by(lineage)]
        end, reach = after, 2 * reach
    return found


def _commonest(model: str, sightings: Iterable[_Sighting]) -> Fields:
    ranked = [sighting for sighting, _ in Counter(sightings).most_common()]
    texts = [name for name, kind in ranked if kind is None]
    has_plain_text = texts[:1] == [None]  # an instance cannot have both forms
    named = [] if has_plain_text else [name for name in texts if name is not None]
    kinds: dict[str, FeatureKind] = {}
    for name, kind in ranked:
        if name is not None and kind is not None:
            kinds.setdefault(name, kind)
    features = [FeatureField(*feature) for feature in kinds.items()]
    return Fields(model, has_plain_text, named[:_MOST_TEXTS], features[:_MOST_FEATURES])


def _in_instances(instances: Iterable[Sent]) -> Iterator[_Sighting]:
    for instance in instances:
        if instance.text is not None:
            yield from map(_Sighting, instance.text if isinstance(instance.text, dict) else [None])
        if features := instance.features and msgspec.json.decode(instance.features):
            yield from dict.fromkeys(_in_members("", features))


def _in_members(path: str, members: dict[str, Any] | list[Any]) -> Iterator[_Sighting]:
    """Named as flattening names them, so that a path as one key gives the same feature."""
    for key, value in members.items() if isinstance(members, dict) else enumerate(members):
        name = f"{path}{key}"
        match value:
            case bool():
                yield _Sighting(name, "boolean")
            case int() | float():
                yield _Sighting(name, "number")
            case str():
                yield _Sighting(name, "category")
            case list() if all(isinstance(item, str | None) for item in value):
                yield _Sighting(name, "categories")
            case [dict(), *_]:
                for item in value:
                    yield from _in_members(f"{name}.", item)
            case list() | dict():
                yield from _in_members(f"{name}.", value)


def _weights_of_commonest_class(model: Model) -> WeightTable:
    counts = model.scoreboard.label_counts
    return model.classifier.weight_table(model.merges.label(counts.index(max(counts))))


def _in_weights(table: WeightTable) -> Iterator[_Sighting]:
    for feature in table.largest(_LARGEST_WEIGHTS):
        if feature.startswith(WORD_PREFIX):
            field, colon, _ = feature.removeprefix(WORD_PREFIX).rpartition(":")
            yield _Sighting(field if colon else None)
        elif feature == INTERCEPT or feature.startswith(SENTINEL_PREFIX):
            continue
        elif derived := _FROM_A_TIMESTAMP.search(feature):
            yield _Sighting(feature[: derived.start()].removeprefix("\\"), "category")
        else:
            name, equals, category = feature.removeprefix("\\").partition("=")
            if category != "null":
                yield _Sighting(name, "category" if equals else "number")
