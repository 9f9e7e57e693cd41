"""A file's rows, featurized once and cached on disk, so that each run can read them again."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec

from app.cli.labels import Matcher
from app.cli.progress import progress_bar
from app.cli.shuffling import RowKey, row_key, shuffled
from app.cli.validation import LabelledFile
from app.errors import ServiceError
from app.features.flattening import featurize
from app.schemas.classes import as_json
from app.schemas.spec import Spec
from learners.sparse.rows import PackedRow

_LENGTH_BYTES = 4
_decode_keyed = msgspec.msgpack.Decoder(tuple[RowKey, bytes]).decode


class Example(NamedTuple):
    row: PackedRow
    label: int
    weight: float
    amends: bool


class RowCache:
    def __init__(self, checked: LabelledFile, spec: Spec, scratch: BinaryIO) -> None:
        self._scratch = scratch
        self._decode = msgspec.msgpack.Decoder(Example).decode
        self.rows = 0
        self.label_counts = Counter[int]()  # of the rows that are scored, which no amendment is
        self.is_sorted = checked.labels.is_sorted()
        with progress_bar("reading", checked.rows, transient=True) as advance:
            for key, example in _examples(checked, spec):
                data = msgspec.msgpack.encode((key, msgspec.msgpack.encode(example)))
                scratch.write(len(data).to_bytes(_LENGTH_BYTES) + data)
                self.rows += 1
                if not example.amends:
                    self.label_counts[example.label] += 1
                advance(1)
        self.repeats = checked.rows - self.rows  # passed over, since their id came before

    @staticmethod
    def key(spec: Spec) -> object:
        """Return a key that is equal for specs that can share a cache."""
        former = tuple(spec.former_classes.items())
        return spec.style, spec.max_labelled_ids, former, *map(as_json, spec.classes)

    def in_order(self) -> Iterator[Example]:
        return (self._decode(data) for _, data in self._keyed())

    def shuffled(self, seed: int, pass_number: int) -> Iterator[Example]:
        """Yield the rows shuffled. Pass 0 has the order that `replay` gets from the same seed."""
        return map(self._decode, shuffled(self._keyed(), seed, salt=pass_number))

    def _keyed(self) -> Iterator[tuple[RowKey, bytes]]:
        self._scratch.seek(0)
        for _ in range(self.rows):
            length = int.from_bytes(self._scratch.read(_LENGTH_BYTES))
            yield _decode_keyed(self._scratch.read(length))


def _examples(checked: LabelledFile, spec: Spec) -> Iterator[tuple[RowKey, Example]]:
    """Yield the rows that the service would learn. A repeated id counts only as an amendment."""
    matcher, remembered = Matcher(spec), OrderedDict[str, int]()
    for position, record in enumerate(checked.records()):
        line, item, *_ = record
        label, earlier = matcher.index(item["label"]), None
        if "id" in item:
            earlier = remembered.get(id := str(item["id"]))
            if earlier is not None and (earlier == label or not item.get("amend")):
                continue
            remembered[id] = label
            if len(remembered) > spec.max_labelled_ids:
                remembered.popitem(last=False)
        try:
            row = featurize(item.get("features"), item.get("text"), spec.style)
        except ServiceError as error:
            raise checked.file.source.error(line, error) from None
        example = Example(row, label, item.get("weight", 1.0), earlier is not None)
        yield row_key(position, record), example
