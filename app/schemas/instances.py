"""The bodies of /predict, /feedback and their batch forms.

They are msgspec Structs, which decode several times as fast as pydantic models. The decoder, the
refusals and the OpenAPI schema all come from these declarations.
"""

import base64
import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw

from app import limits
from app.errors import InvalidInput, ServiceError
from app.features.flattening import NO_INSTANCE, Style
from app.features.json_rows import featurize_json
from app.features.mail import read_mail
from app.json_parsing import parse_json
from app.schemas.classes import Spelling
from app.schemas.items import FeedbackItem, PredictItem, Sent
from app.schemas.replies import Id
from learners.base import HEAVIEST_ROW, LIGHTEST_ROW
from learners.sparse.rows import PackedRow

Item = TypeVar("Item", PredictItem, FeedbackItem)

# The decoder does not check these two. The featurizer does, and names the feature at fault.
_FEATURES = Meta(
    description="Numbers, booleans, categories, lists and objects; or an array of numbers.",
    extra_json_schema=msgspec.json.schema(dict[str, Any] | list[float | None] | None),
)
_TEXT = Meta(
    description="A string, or an object of named strings.",
    extra_json_schema=msgspec.json.schema(str | dict[str, str | None] | None),
)


TopK = Annotated[
    Annotated[int, Meta(ge=1, le=limits.BEST_CLASSES)] | None,
    Meta(description="List only so many classes, the best first."),
]


class Body(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    pass


class MailBytes(Body):
    """A raw message that need not be UTF-8."""

    base64: str

    def decoded(self) -> bytes:
        try:
            return base64.b64decode("".join(self.base64.split()), validate=True)
        except ValueError as error:
            raise InvalidInput(f"'mail.base64' is not base64: {error}.") from None


class Instance(Body, kw_only=True):
    features: Annotated[Raw, _FEATURES] = msgspec.field(default_factory=Raw)
    text: Annotated[Any, _TEXT] = None
    mail: Annotated[
        str | MailBytes | None, Meta(description="A raw message, in place of `text`.")
    ] = None
    id: Annotated[
        Annotated[str, Meta(min_length=1)] | int | None,
        Meta(description="Ties a label to its prediction."),
    ] = None

    @property
    def has_mail(self) -> bool:
        return self.mail is not None

    def open_mail(self) -> None:
        """Put its features and text in the mail's place, so that only those are ever stored."""
        if self.mail is None:
            return
        if self.text is not None:
            raise InvalidInput("Send either 'mail' or 'text', since a mail brings its own text.")
        own = parse_json(bytes(self.features), "'features'") if self.features else None
        if not isinstance(own, dict | None):
            raise InvalidInput("Beside 'mail', 'features' must be an object.")
        raw = self.mail if isinstance(self.mail, str) else self.mail.decoded()
        features, self.text = read_mail(raw)
        self.features, self.mail = Raw(json.dumps(features | (own or {})).encode()), None

    def row(self, style: Style) -> PackedRow | None:
        self.open_mail()
        (row,) = featurize_json([self.features], [self.text], style)
        return row

    def sent(self) -> Sent:
        return Sent(bytes(self.features), self.text)

    def checked_id(self) -> Id | None:
        limits.check(len(str(self.id)), limits.ID_CHARACTERS, "characters in an id")
        return self.id


class InstanceToPredict(Instance, kw_only=True):
    remember: Annotated[
        bool, Meta(description="Whether to keep the prediction until its label comes.")
    ] = True
    explain: Annotated[
        bool, Meta(description="Whether to list the largest terms of the score.")
    ] = False
    top_k: TopK = None

    def as_item(
        self, row: PackedRow | None, batch: "PredictBatchRequest | None" = None
    ) -> PredictItem:
        if row is None:
            raise InvalidInput(NO_INSTANCE)
        remember, explain, top_k = self.remember, self.explain, self.top_k
        if batch:
            remember, explain = remember and batch.remember, explain or batch.explain
            top_k = top_k or batch.top_k
        sent = self.sent() if remember else None
        return PredictItem(self.checked_id(), row, remember, explain, sent, self.text, None, top_k)


class InstanceToLearn(Instance, kw_only=True):
    label: Spelling
    weight: Annotated[
        Annotated[float, Meta(ge=LIGHTEST_ROW, le=HEAVIEST_ROW)] | None,
        Meta(description="How much it counts in learning, if not 1."),
    ] = None
    amend: Annotated[bool, Meta(description="Replace the label that its id was given.")] = False

    def as_item(self, row: PackedRow | None) -> FeedbackItem:
        if row is None and self.id is None:
            raise InvalidInput(
                "Feedback needs a prediction's 'id', or 'features', 'text' or 'mail'."
            )
        if self.amend and self.id is None:
            raise InvalidInput("To amend a label, send its 'id'.")
        if self.amend and row and not row.values:  # a serialiser's blank field
            row = None
        sent = self.sent() if row else None
        return FeedbackItem(self.checked_id(), row, self.label, self.weight, self.amend, sent)


class PredictRequest(InstanceToPredict, kw_only=True):
    model: str

    def as_items(self, style: Style) -> list[PredictItem]:
        return [self.as_item(self.row(style))]


class FeedbackRequest(InstanceToLearn, kw_only=True):
    model: str

    def as_items(self, style: Style) -> list[FeedbackItem]:
        return [self.as_item(self.row(style))]


class PredictBatchRequest(Body):
    model: str
    items: Annotated[list[InstanceToPredict], Meta(max_length=limits.BATCH_ITEMS)]
    remember: Annotated[
        bool, Meta(description="False stands for `remember: false` on every item.")
    ] = True
    explain: Annotated[bool, Meta(description="True stands for `explain: true` on every item.")] = (
        False
    )
    top_k: TopK = None

    @property
    def has_mail(self) -> bool:
        return any(item.has_mail for item in self.items)

    def as_items(self, style: Style) -> list[PredictItem]:
        pairs = zip(self.items, _rows(self.items, style), strict=True)
        return _collected(sent.as_item(row, self) for sent, row in pairs)


class FeedbackBatchRequest(Body):
    model: str
    items: Annotated[list[InstanceToLearn], Meta(max_length=limits.BATCH_ITEMS)]

    @property
    def has_mail(self) -> bool:
        return any(item.has_mail for item in self.items)

    def as_items(self, style: Style) -> list[FeedbackItem]:
        return _collected(map(InstanceToLearn.as_item, self.items, _rows(self.items, style)))


def _rows(batch: Sequence[Instance], style: Style) -> Iterator[PackedRow | None]:
    for index, sent in enumerate(batch):
        try:
            sent.open_mail()
        except ServiceError as error:
            raise error.at(f"items[{index}]") from None
    return featurize_json([sent.features for sent in batch], [sent.text for sent in batch], style)


def _collected(items: Iterator[Item]) -> list[Item]:
    """List a batch's items. Name the one that fails, and stop once the rows are too large."""
    collected, size = [], 0
    try:
        for item in items:
            collected.append(item)
            if row := item.row:
                size += len(row.names) + len(row.values)
                if size > limits.BATCH_FLATTENED_BYTES:
                    break
    except ServiceError as error:
        raise error.at(f"items[{len(collected)}]") from None
    limits.check(size, limits.BATCH_FLATTENED_BYTES, "bytes in a batch once it is flattened")
    return collected
