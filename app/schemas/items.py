"""The items of a request to predict or to learn, with their instances flattened."""

import msgspec

from app.schemas.classes import Spelling
from app.schemas.replies import Id
from learners.sparse.rows import PackedRow


class PredictItem(msgspec.Struct, gc=False):
    id: Id | None
    row: PackedRow
    remember: bool = True
    explain: bool = False


class FeedbackItem(msgspec.Struct, gc=False):
    id: Id | None
    row: PackedRow | None
    label: Spelling
    weight: float = 1.0
    amend: bool = False
