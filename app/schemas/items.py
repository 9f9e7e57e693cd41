"""The items of a request to predict or to learn, with their instances flattened."""

from typing import Any

import msgspec

from app.features.meaning import Text
from app.schemas.classes import Spelling
from app.schemas.replies import Id
from learners.sparse.rows import PackedRow


class Sent(msgspec.Struct, array_like=True, gc=False):
    """An instance as it was sent."""

    features: bytes  # JSON, or empty
    text: Any


class Version(msgspec.Struct, array_like=True, gc=False):
    """A kept example as it was before an amendment, in the terms of `KeptExample`."""

    label: int
    changed_at: int
    flags: int
    weight: float
    sent: Sent | None  # None if the amendment left it as it was


class PredictItem(msgspec.Struct, gc=False):
    id: Id | None
    row: PackedRow
    remember: bool = True
    explain: bool = False
    sent: Sent | None = None
    text: Text = None  # also where it is not remembered, and so has no `sent`
    meanings: dict[str, bytes] | None = None  # of its text, by encoder
    top_k: int | None = None


class FeedbackItem(msgspec.Struct, gc=False):
    id: Id | None
    row: PackedRow | None
    label: Spelling
    weight: float | None = None
    amend: bool = False
    sent: Sent | None = None
    is_from_archive: bool = False  # its instance is that of the id's kept example
    versions: list[Version] | None = None  # of that example, the oldest first
    is_new_version: bool = False  # it changes that example, even with the label that the id has
    meanings: dict[str, bytes] | None = None  # of its text, by encoder

    @property
    def text(self) -> Text:
        return self.sent.text if self.sent else None
