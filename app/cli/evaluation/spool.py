"""A file's rows, flattened once and kept on disk, to be gone through in any order."""

from array import array
from collections import OrderedDict
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec
import numpy as np

from app.cli.checking import LabelledFile
from app.cli.labels import Matcher
from app.cli.output import note
from app.errors import ServiceError
from app.models.classes import as_json
from app.models.features import featurize
from app.models.spec import Spec
from learners.rows import PackedRow

_LENGTH_BYTES = 4


class Example(NamedTuple):
    row: PackedRow
    label: int
    weight: float
    amends: bool


class Spool:
    def __init__(self, checked: LabelledFile, spec: Spec, scratch: BinaryIO) -> None:
        self._scratch = scratch
        self._decode = msgspec.msgpack.Decoder(Example).decode
        self.rows = 0
        for example in _examples(checked, spec):
            data = msgspec.msgpack.encode(example)
            scratch.write(len(data).to_bytes(_LENGTH_BYTES) + data)
            self.rows += 1
        if repeats := checked.rows - self.rows:
            note(
                f"Rows passed over, as the service would, since their id came before: {repeats:,}."
            )

    @staticmethod
    def key(spec: Spec) -> object:
        """Specs with one key can share a spool."""
        return spec.style, spec.max_labelled_ids, *map(as_json, spec.classes)

    def in_order(self) -> Iterator[Example]:
        self._scratch.seek(0)
        return (self._next() for _ in range(self.rows))

    def shuffled(self, chance: np.random.Generator) -> Iterator[Example]:
        """This alone takes memory by the row: eight bytes."""
        starts = array("q")
        self._scratch.seek(0)
        for _ in range(self.rows):
            starts.append(self._scratch.tell())
            self._scratch.seek(self._next_length(), 1)
        chance.shuffle(np.asarray(starts))
        for start in starts:
            self._scratch.seek(start)
            yield self._next()

    def _next(self) -> Example:
        return self._decode(self._scratch.read(self._next_length()))

    def _next_length(self) -> int:
        return int.from_bytes(self._scratch.read(_LENGTH_BYTES))


def _examples(checked: LabelledFile, spec: Spec) -> Iterator[Example]:
    """Those that the service would learn: a row whose id it remembers, only as an amendment."""
    matcher, remembered = Matcher(spec.classes), OrderedDict[str, int]()
    for line, item, *_ in checked.records():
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
        yield Example(row, label, item.get("weight", 1.0), earlier is not None)
