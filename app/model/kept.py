"""Kept examples: the notes that make one, and the event that it stands for."""

import math
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from msgspec.structs import astuple, replace

from app.errors import DamagedData, ServiceError
from app.features.flattening import Style
from app.features.json_rows import featurize_json
from app.model.chances import Chances, Likeliest
from app.model.events import Example
from app.model.lineage import Lineage
from app.model.records import Review, Served, decode_record, encode_record
from app.schemas.items import Sent, Version
from app.store import archive
from app.store.archive import KeptExample
from learners.sparse.rows import PackedRow

_RECENT_VERSIONS = 20


class LabelNote(msgspec.Struct, array_like=True, gc=False):
    id: str | None
    weight: float
    sent: Sent | None  # None where the prediction has it
    is_blank: bool = False  # it has no feature, and so does not replace the prediction's
    versions: list[Version] | None = None  # for a rollback, and for an erasure of their words


class PredictionNote(msgspec.Struct, array_like=True, gc=False):
    """A `Served`, with its instance as it was sent in place of its row."""

    id: str
    sent: Sent
    answer: int
    score: float
    # The bytes are doubles, with NaN for None. A list would take four times the memory.
    probabilities: bytes | Likeliest
    revision: int
    serial: int
    review: Review | None = None

    @property
    def chances(self) -> Chances:
        if isinstance(self.probabilities, Likeliest):
            return self.probabilities
        doubles = np.frombuffer(self.probabilities, "<f8").tolist()
        return [None if math.isnan(chance) else chance for chance in doubles]


def prediction_note(id: str, sent: Sent, served: Served) -> bytes:
    own = served.probabilities
    chances = own if isinstance(own, Likeliest) else np.array(own, "<f8").tobytes()
    outcome = served.answer, served.score, chances, served.revision, served.serial
    return encode_record(PredictionNote(id, sent, *outcome, served.review))


class Kept(msgspec.Struct, gc=False):
    """An example with its notes read."""

    stored: KeptExample  # without them
    id: str | None
    label: int
    weight: float
    sent: Sent
    prediction: PredictionNote | None
    versions: Sequence[Version] = ()

    @classmethod
    def of(cls, stored: KeptExample) -> "Kept":
        """Raises `DamagedData`."""
        own, label, prediction = decode_record(stored.label_note, LabelNote), stored.label, None
        id, sent = own.id, own.sent
        if stored.prediction_note:
            prediction = decode_record(stored.prediction_note, PredictionNote)
            id, sent = prediction.id, prediction.sent if own.is_blank or not sent else sent
            label = prediction.answer if label == archive.AS_SERVED else label
        if not sent:
            raise DamagedData("An example has no instance.")
        stored = replace(stored, label_note=b"", prediction_note=b"")
        return cls(stored, id, label, own.weight, sent, prediction, own.versions or ())

    @property
    def instances(self) -> list[Sent]:
        """Also those that it had before: its prediction's, and any that an amendment replaced."""
        earlier = [own.sent for own in (*self.versions, self.prediction) if own and own.sent]
        return [self.sent, *(sent for sent in earlier if sent != self.sent)]

    def versions_before(self, sent: Sent | None) -> list[Version]:
        """For the note of an amendment with this instance."""
        stored, own = self.stored, None if sent == self.sent else self.sent
        versions = [
            *self.versions,
            Version(stored.label, stored.changed_at, stored.flags, self.weight, own),
        ]
        recent = len(versions) - _RECENT_VERSIONS
        return [v for index, v in enumerate(versions) if index == 0 or v.sent or index >= recent]

    def as_known_to(self, lineage: Lineage) -> "Kept":
        """Without the amendments that a rollback has undone. It leaves a held label alone."""
        example = self
        for version in () if self.has(archive.IS_HELD) else reversed(self.versions):
            if not example.stored.changed_at or lineage.has_learned(example.stored.changed_at):
                break
            label, changed_at, flags, weight, sent = astuple(version)
            stored = replace(self.stored, label=label, changed_at=changed_at, flags=flags)
            label = (
                self.prediction.answer if self.prediction and label == archive.AS_SERVED else label
            )
            example = replace(
                example, stored=stored, label=label, weight=weight, sent=sent or example.sent
            )
        return example

    def has(self, flag: int) -> bool:
        return bool(self.stored.flags & flag)

    def is_learned_by(self, lineage: Lineage) -> bool:
        """Not if a rollback has undone it, unless it was relabelled afterwards."""
        position, changed_at = self.stored.position, self.stored.changed_at
        return lineage.has_learned(position) or bool(changed_at and lineage.has_learned(changed_at))

    def as_event(self, row: PackedRow) -> Example:
        """As the log would have had it, if this label had been its first."""
        served = None
        if own := self.prediction:
            served = Served(row, own.answer, own.score, own.chances, own.revision, own.serial)
            served.review = own.review
        return Example(
            *(self.stored.position, row, self.label, self.weight, served),
            amends=self.has(archive.IS_AMENDMENT),
            is_assumed=self.has(archive.IS_ASSUMED),
            time=self.stored.time,
            is_held=self.has(archive.IS_HELD),
            is_matured=self.has(archive.IS_MATURED),
        )

    def as_amendment(self, row: PackedRow) -> Example:
        """As the log had it when it was last relabelled."""
        stored = self.stored
        return Example(
            *(stored.changed_at, row, self.label, self.weight, None),
            amends=True,
            relabels=stored.position,
        )


def flattened(instances: Sequence[Sent], style: Style) -> Iterator[PackedRow | None]:
    """None for one that is past a limit in this style, though it was not in its own."""
    done = 0
    while done < len(instances):
        rest = instances[done:]
        features, texts = [msgspec.Raw(own.features) for own in rest], [own.text for own in rest]
        try:
            for row in featurize_json(features, texts, style):
                done += 1
                yield row
        except ServiceError:
            done += 1
            yield None
