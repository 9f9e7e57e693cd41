"""The formats of what the store keeps: a version byte, MessagePack, and a CRC-32 of both."""

import functools
import json
import re
import zlib
from collections.abc import Hashable
from typing import Any, TypeVar, cast

import msgspec
import numpy as np

from app.errors import DamagedData, NewerFormat
from app.features.flattening import Style
from app.model import migrations
from app.model.chances import Chances
from app.model.history import History
from app.model.lineage import Lineage
from app.schemas.spec import Spec
from learners.sparse.rows import PackedRow

Record = TypeVar("Record")

# Raise the store's FORMAT with it: that is what stops an older worker before it writes.
VERSION = 3

_ARRAY = 1  # the MessagePack extension that holds a dtype, such as "<f8", and then the elements
_DTYPE = re.compile(rb"<f[48]|<[iu][248]|\|[iu]1")
_MISSHAPEN = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


class StoredSpec(msgspec.Struct, tag="configure", omit_defaults=True):
    """A spec with every default filled in. In the log, the event of changing to it."""

    json: str  # MessagePack could not hold a class beyond 64 bits
    promotes: bool = False  # the challenger takes over
    rebuild: str = ""  # the body of a request to rebuild the model, as JSON

    @classmethod
    def of(cls, spec: Spec, *, promotes: bool = False, rebuild: str = "") -> "StoredSpec":
        return cls(json.dumps(spec.as_dict()), promotes, rebuild)

    def parse(self) -> Spec:
        try:
            return Spec.model_validate(json.loads(self.json))
        except ValueError as error:
            raise NewerFormat.unknown("A stored spec", error) from error


class Origin(msgspec.Struct):
    submitted: str  # the creating request's body, as canonical JSON
    spec: StoredSpec
    time: int = 0  # microseconds since 1970
    starts_blank: bool = True  # otherwise it cannot be used until a snapshot has replaced its state


# An instance flattened once more, for a challenger that needs another style.
OtherRow = tuple[Style, PackedRow]


class Review(msgspec.Struct, array_like=True, gc=False):
    """Whether a person should look at a prediction, and why. None is for a setting that was off."""

    flagged: bool | None = None
    unsure: bool | None = None
    is_sample: bool = False
    sample_share: float = 0.0  # the chance that it had of that
    wanted_share: float = 0.0  # of the predictions around it

    @property
    def is_wanted(self) -> bool:
        return bool(self.flagged or self.unsure or self.is_sample)


class Served(msgspec.Struct, array_like=True):
    """A prediction that waits for its label.

    Instances are stored flattened, so a log means the same under any tokeniser or Unicode version.
    """

    row: PackedRow
    answer: int  # an index into the classes
    score: float
    probabilities: Chances
    revision: int
    serial: int = 0  # about how many predictions the model had made by then; 0 if unknown
    other_row: OtherRow | None = None
    review: Review | None = None

    @property
    def is_for_review(self) -> bool:
        return self.review is not None and self.review.is_wanted


class Labelled(msgspec.Struct, tag="label", omit_defaults=True):
    label: int  # an index into the classes
    row: PackedRow | None  # None where the waiting prediction has it
    weight: float = 1.0
    other_row: OtherRow | None = None


Event = Labelled | StoredSpec


class SavedState(msgspec.Struct):
    """A snapshot."""

    spec: StoredSpec
    position: int
    parts: dict[str, Any]
    history: History = msgspec.field(default_factory=History)
    lineage: Lineage = msgspec.field(default_factory=Lineage)


def encode_record(record: object) -> bytes:
    version, content = VERSION.to_bytes(), _ENCODER.encode(record)
    return b"".join([version, content, zlib.crc32(content, zlib.crc32(version)).to_bytes(4)])


def decode_record(
    data: bytes | memoryview,
    kind: type[Record],
    subject: str = "A stored record",
    *,
    log_follows: bool = False,
) -> Record:
    """With `log_follows`, a state of an older format still needs `migrations.finish`."""
    content = memoryview(data)[:-4]
    if not content or zlib.crc32(content).to_bytes(4) != data[-4:]:
        raise DamagedData(f"{subject} does not match its checksum. Restore a backup.")
    if content[0] > VERSION:
        raise NewerFormat.of(subject, content[0], VERSION)
    try:
        if content[0] < VERSION:
            return _migrated(content, kind, log_follows)
        record: Record = _decoder(cast(Hashable, kind)).decode(content[1:])
    except _MISSHAPEN as error:
        raise NewerFormat.unknown(subject, error) from error
    return record


def _migrated(content: memoryview, kind: type[Record], log_follows: bool) -> Record:
    plain = _decoder(Any).decode(content[1:])
    name = "Event" if kind in (Event, Labelled) else getattr(kind, "__name__", "")
    for step in migrations.steps_for(name, content[0], log_follows):
        step(plain)
    return msgspec.convert(plain, kind)


def _encode_array(value: Any) -> msgspec.msgpack.Ext:
    if not (isinstance(value, np.ndarray) and value.ndim == 1 and len(value.dtype.str) == 3):
        raise NotImplementedError("beside plain values, only flat arrays of numbers can be stored")
    return msgspec.msgpack.Ext(_ARRAY, b"".join([value.dtype.str.encode(), value.data]))


def _decode_array(code: int, data: memoryview) -> Any:
    if code != _ARRAY or not _DTYPE.fullmatch(data[:3]):
        raise msgspec.DecodeError("an extension is not an array of numbers")
    return np.frombuffer(data[3:], bytes(data[:3]).decode()).copy()


@functools.cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, ext_hook=_decode_array)


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_encode_array)
