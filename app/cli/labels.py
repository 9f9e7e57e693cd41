"""Mapping the labels in a file to a model's classes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from unicodedata import normalize

from app import limits
from app.cli.output import CommandError, note
from app.cli.readers import cell_parsing
from app.cli.readers.columns import listed
from app.cli.readers.source import Source
from app.cli.sorted_labels import LabelBlocks
from app.errors import InvalidInput, quoted
from app.schemas.base import whole_as_int
from app.schemas.classes import Class, Classes, Spelling, as_json, as_key
from app.schemas.spec import Spec

_MOST_SPELLINGS = 16 * limits.CLASSES
_TOTALS = ("total", "totals", "grand total", "sum")
_MOST_NOTES = 10
_MOST_SINGLE_LABELS = 256  # unless they are the lesser part of the classes


def _folded(label: Spelling) -> str:
    """Normalize a label, so that all its spellings are equal: `Spam` and `spam`, `+1` and `1`."""
    if isinstance(label, str):
        label = cell_parsing.label(normalize("NFKC", label).strip())
    return as_key(label).casefold()


def _by_fold(indices: dict[str, int]) -> dict[str, int]:
    """Leave out the names that only their spelling tells apart."""
    counts = Counter(map(_folded, indices))
    return {_folded(name): index for name, index in indices.items() if counts[_folded(name)] == 1}


class Matcher:
    """Finds a label's class as the server does, or else whatever its letter case and type."""

    def __init__(self, spec: Spec) -> None:
        self._classes, self._former = (
            Classes(spec.classes, spec.former_classes),
            spec.former_classes,
        )
        former = {old: self._classes.index(new) for old, new in self._former.items()}
        current = {key: index for index, key in enumerate(self._classes.keys)}
        self._by_fold = _by_fold(former) | _by_fold(current)

    def index(self, label: Spelling) -> int:
        is_exact = label in self._classes or as_key(label) in self._former
        if not is_exact and (index := self._by_fold.get(_folded(label))) is not None:
            return index
        return self._classes.index(label)

    def value(self, label: Spelling) -> Class:
        return self._classes.values[self.index(label)]


@dataclass
class _Seen:
    label: Spelling
    folded: str
    first_line: int
    rows: int = 0


class LabelCounts:
    """Counts a file's rows for each spelling of each label, and tracks whether they are sorted."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._seen: dict[str, _Seen] = {}
        self._blocks = LabelBlocks()

    def add(self, line: int, label: Spelling) -> None:
        if (seen := self._seen.get(spelling := as_json(label))) is None:
            label = whole_as_int(label)
            seen = self._seen[spelling] = _Seen(label, _folded(label), line)
        if len(self._seen) > _MOST_SPELLINGS:
            raise self._too_many(line)
        seen.rows += 1
        self._blocks.add(seen.folded)

    def is_sorted(self) -> bool:
        return self._blocks.is_sorted()

    def check(self, spec: Spec) -> None:
        classes, matcher, merged = spec.classes, Matcher(spec), dict[int, set[str]]()
        for seen in self._seen.values():
            try:
                merged.setdefault(matcher.index(seen.label), set()).add(seen.folded)
            except InvalidInput as error:
                raise self._source.error(seen.first_line, error) from None
        for index, labels in merged.items():
            if len(labels) > 1:
                note(
                    f"The labels {listed(sorted(labels))} are one class, {quoted(classes[index])}."
                )

    def classes(self) -> list[Class]:
        """Return the classes for a new model: sorted, and each in its commonest spelling."""
        groups: dict[str, list[_Seen]] = {}
        for seen in self._seen.values():
            if isinstance(seen.label, float):
                cause = (
                    f"The label {seen.label} is not a class. Name the right column with --label."
                )
                raise self._source.error(seen.first_line, cause)
            groups.setdefault(seen.folded, []).append(seen)
            if len(groups) > limits.CLASSES:
                raise self._too_many(seen.first_line)
        classes = _in_order(
            max(group, key=lambda seen: (seen.rows, as_key(seen.label))).label
            for group in groups.values()
        )
        if len(classes) == 1:
            return self._pair_with(classes[0])
        lone = [first for first, *others in groups.values() if first.rows == 1 and not others]
        if len(lone) > max(_MOST_SINGLE_LABELS, len(classes) / 2):
            raise CommandError(
                f"In {self._source.name}, {len(lone):,} of {len(classes):,} labels occur only "
                "once, as ids would. Name the right column with --label, or list them as "
                "'classes' in the model's spec."
            )
        self._check_single_labels(lone)
        return classes

    def _check_single_labels(self, lone: list[_Seen]) -> None:
        """Warn of a label that occurs only once: it may be a typo, which would become a class."""
        for seen in lone:
            if seen.folded in _TOTALS:
                cause = f"{quoted(seen.label)} marks a row of totals, not a class. Remove the row."
                raise self._source.error(seen.first_line, cause)
        for seen in lone[:_MOST_NOTES]:
            note(f"Only line {seen.first_line} has the label {quoted(seen.label)}.")
        if len(lone) > _MOST_NOTES:
            note(f"In all, {len(lone):,} labels occur only once.")

    def _pair_with(self, only: Class) -> list[Class]:
        pairs: tuple[list[Class], ...] = [-1, 1], [0, 1], [False, True]
        for pair in pairs:
            if as_json(only) in map(as_json, pair):
                return pair
        raise CommandError(
            f"Every label in {self._source.name} is {quoted(only)}, and a model needs two classes. "
            "List them as 'classes' in its spec."
        )

    def _too_many(self, line: int) -> CommandError:
        return self._source.error(
            line,
            f"There are more than {limits.CLASSES:,} labels by here, too many for classes. "
            "Name the right column with --label.",
        )


def _in_order(labels: Iterable[Spelling]) -> list[Class]:
    classes = [label for label in labels if not isinstance(label, float)]
    return sorted(classes, key=lambda c: (1, c.casefold()) if isinstance(c, str) else (0, c))
