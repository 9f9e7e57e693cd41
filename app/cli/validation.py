"""Validating every row as the server will, so that a bad row cannot leave a job half done."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from app import limits
from app.cli.labels import LabelCounts
from app.cli.output import CommandError, note
from app.cli.progress import progress_bar
from app.cli.readers import DataFile, Record
from app.cli.readers.columns import listed
from app.errors import ServiceError, quoted
from app.features.flattening import PLAIN, Style
from app.features.meaning import passage_of
from app.schemas.base import validate
from app.schemas.decoding import convert
from app.schemas.instances import InstanceToLearn, InstanceToPredict
from app.schemas.items import FeedbackItem
from app.schemas.spec import Spec

_MOST_FIELDS_KEPT, _MOST_IDS_KEPT = 100, 10_000
_INSTANCE = "features", "text", "mail"


@dataclass
class LabelledFile:
    """A file whose rows have all been validated, with what that pass found out about them."""

    file: DataFile
    labels: LabelCounts
    rows: int = 0
    has_text: bool = False
    first_weighted: Record | None = None
    largest: tuple[int, int] = 0, 0  # the bytes of a flattened row, and its line
    statuses: Counter[str] = field(default_factory=Counter)  # of rows that are a model's examples

    def records(self) -> Iterator[Record]:
        """Yield the labelled rows that were validated, and none that were appended since."""
        rows = (r for r in self.file.records() if "label" in r.item and not r.is_passed_over)
        return islice(rows, self.rows)

    def check_against(self, spec: Spec) -> None:
        self.labels.check(spec)
        nbytes, line = self.largest
        try:
            limits.check_for_classes([nbytes], len(spec.classes))
        except ServiceError as error:
            raise self.file.source.error(line, error) from None
        if weighted := self.first_weighted:
            try:
                spec.check_row_weight(weighted.item["weight"])
            except ServiceError as error:
                raise self.file.source.error(weighted.line, error) from None


def check_labelled(file: DataFile, style: Style = PLAIN) -> LabelledFile:
    checked, remarks = LabelledFile(file, LabelCounts(file.source)), _Remarks()
    has_features, unlabelled, first_unlabelled = False, 0, 0
    ids, unlearned = _RecentIds(file), 0
    for record in _tracked(file):
        if record.is_passed_over:
            unlearned += 1
            continue
        if "label" not in record.item:
            unlabelled, first_unlabelled = unlabelled + 1, first_unlabelled or record.line
            continue
        try:
            sent = convert(InstanceToLearn, record.item)
            item = sent.as_item(sent.row(style.without_encoder))
        except ServiceError as error:
            raise file.source.error(record.line, error) from None
        ids.check(record.line, item)
        checked.rows += 1
        if record.status:
            checked.statuses[record.status] += 1
        checked.largest = max(checked.largest, (item.row.nbytes if item.row else 0, record.line))
        checked.labels.add(record.line, item.label)
        if item.weight not in (None, 1):
            checked.first_weighted = checked.first_weighted or record
        has_features |= bool(item.row and item.row.values)
        checked.has_text = checked.has_text or bool(passage_of(item.text))
        remarks.add(record)
    if unlearned:
        note(
            f"Examples passed over, since their model has not learned them: {unlearned:,}. "
            "To take them too, give --unlearned."
        )
    if not has_features:
        raise CommandError(f"{file.source.name} has no rows with a label and a feature or a word.")
    if unlabelled:
        note(f"Rows passed over for lack of a label: {unlabelled:,}, from line {first_unlabelled}.")
    remarks.tell()
    return checked


def check_instances(file: DataFile, style: Style) -> int:
    """Validate each row as an instance to predict, and return the number of rows."""
    rows, remarks = 0, _Remarks()
    for record in _tracked(file):
        try:
            sent = convert(InstanceToPredict, instance_of(record))
            sent.as_item(sent.row(style.without_encoder))
        except ServiceError as error:
            raise file.source.error(record.line, error) from None
        rows += 1
        remarks.add(record)
    remarks.tell()
    return rows


def instance_of(record: Record) -> dict[str, object]:
    return {name: record.item[name] for name in _INSTANCE if name in record.item}


def spec_of(described: dict[str, object]) -> Spec:
    """Parse the spec in a server's reply, ignoring any fields that a newer server has added."""
    return validate(Spec, {k: v for k, v in described.items() if k in Spec.model_fields})


def _tracked(file: DataFile) -> Iterator[Record]:
    with progress_bar("checking", None, transient=True) as advance:
        for record in file.records():
            yield record
            advance(1)


class _RecentIds:
    """Refuses two different rows with one id, since the server would skip the second."""

    def __init__(self, file: DataFile) -> None:
        self._source = file.source
        self._seen = OrderedDict[str, tuple[int, int]]()  # the line, and a hash of its instance

    def check(self, line: int, item: FeedbackItem) -> None:
        if item.id is None or item.row is None or item.amend:
            return
        own = hash(frozenset(item.row.to_dict().items()))
        first_line, first = self._seen.setdefault(str(item.id), (line, own))
        if first != own:
            raise self._source.error(
                line,
                f"The id {quoted(item.id)} is that of line {first_line}, a different row, so this "
                "one would not be learned. Give each row its own id, or --ignore their column.",
            )
        if len(self._seen) > _MOST_IDS_KEPT:
            self._seen.popitem(last=False)


class _Remarks:
    """Collects warnings about input that is valid but may be a mistake."""

    def __init__(self) -> None:
        self._unused = set[str]()
        self._quoted_numbers = set[str]()
        self._types: dict[str, set[type]] = {}  # of the first features to appear

    def add(self, record: Record) -> None:
        if len(self._unused) < _MOST_FIELDS_KEPT:
            self._unused.update(record.unused)
        if len(self._quoted_numbers) < _MOST_FIELDS_KEPT:
            self._quoted_numbers.update(record.quoted_numbers)
        if isinstance(features := record.item.get("features"), dict):
            for name in islice(features, _MOST_FIELDS_KEPT - len(self._types)):
                self._types.setdefault(name, set())
            for name in self._types.keys() & features.keys():
                self._types[name].add(type(features[name]))

    def tell(self) -> None:
        if self._unused:
            note(f"Not used: {listed(sorted(self._unused))}.")
        if self._quoted_numbers:
            note(f"Numbers in quotes, so categories: {listed(sorted(self._quoted_numbers))}.")
        mixed = [name for name, own in self._types.items() if str in own and own & {int, float}]
        if mixed:
            note(f"Numbers in some rows, and categories in others: {listed(mixed)}.")
