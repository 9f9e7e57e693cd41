"""What a worker makes of the predictions that it sampled: readings, to be summed in blocks."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from app.model.model import Model
from app.model.watching.fields import Fields, Form, shortened
from app.model.watching.gauges import GAUGE, Measure, key_of
from app.model.watching.sampler import Sample
from app.schemas.classes import Class, as_key
from learners.kernels.arrays import Flags, Floats, Integers, Records, struct
from learners.sparse.rows import Rows

BLOCK_SIZE = 8  # samples
BLOCK = struct(start=np.int64, revision=np.int64, samples=np.int64)

_FADING = 1e-4  # of a feature's frequency in the scaler, with each label
_SUREST = 0.99  # between surer answers, the odds differ much and mean little
_NEW_STATES = ("rollback", "promotion", "import", "rebuild")


class _Readings(NamedTuple):
    gauges: Integers  # indices
    rows: Integers
    values: Floats


class Tally:
    """It is made while the model is at rest, and does not refer to the model afterwards."""

    def __init__(self, model: Model, samples: Sequence[Sample]) -> None:
        self.revision, self.edition = model.cursor.position, _edition_of(model)
        self.end = samples[-1].time
        self.blocks = np.array(
            [
                (block[0].time, block[0].revision, len(block))
                for at in range(0, len(samples), BLOCK_SIZE)
                for block in [samples[at : at + BLOCK_SIZE]]
            ],
            BLOCK,
        )
        rows = Rows.from_packed([sample.row for sample in samples])
        self._fields = Fields.of(rows, _unknown_entries(model, rows, samples))
        self._classes = {_hash(own): own for own in dict.fromkeys(s.answer for s in samples)}
        self._parts = list[tuple[Records, _Readings]]()
        self._read_fields(model.spec.style.keeps_blanks)
        self._read_rows(samples)
        self._read_answers(samples, model.spec.positive_class)
        gauges, readings = zip(*self._parts, strict=True)
        self.gauges: Records = np.concatenate(gauges, dtype=GAUGE)
        self._readings = _Readings(*map(np.concatenate, zip(*readings, strict=True)))
        self.counts = np.bincount(self._readings.gauges, minlength=len(self.gauges))

    def sums(self, columns: Integers, width: int) -> Floats:
        """By block, power from 0 to 2, and column. A gauge whose column is -1 is left out."""
        gauges, rows, values = self._readings
        places = rows // BLOCK_SIZE * (width + 1) + (columns + 1)[gauges]
        size = len(self.blocks) * (width + 1)
        sums = [np.bincount(places, weights, size) for weights in (None, values, values * values)]
        return np.array(sums, float).reshape(3, -1, width + 1).swapaxes(0, 1)[:, :, 1:]

    def name(self, subject: int) -> str:
        """Of a field or a class that it has a gauge for. A gauge of whole rows has no name."""
        for index in np.flatnonzero(self._fields.fields["key"] == subject).tolist():
            return self._fields.name(index)
        return shortened(as_key(self._classes.get(subject, "")))

    def _read_fields(self, keeps_blanks: bool) -> None:
        fields, cells, _ = self._fields
        forms, is_clock_like = fields["form"], fields["is_clock_like"]

        def read(measure: Measure, has_it: Flags, values: Floats, is_exempt: Flags | bool) -> None:
            """A value that is not finite is no reading."""
            gauges = _gauges(fields["key"][has_it], measure)
            gauges["form"], gauges["is_exempt"] = forms[has_it], (has_it & is_exempt)[has_it]
            (chosen,) = (has_it[cells["field"]] & np.isfinite(values)).nonzero()
            indices = (has_it.cumsum() - 1)[cells["field"][chosen]]
            self._add(gauges, _Readings(indices, cells["row"][chosen], values[chosen]))

        with np.errstate(divide="ignore"):
            sizes = np.log2(np.abs(cells["number"])).round()  # too coarse to give a value away
        # Where a 0 is dropped, a flag that is off looks like a field that has gone.
        may_be_off = is_clock_like & (not keeps_blanks)
        read(Measure.PRESENCE, forms != Form.ABSENT, np.ones(len(cells)), may_be_off)
        read(Measure.SIZE, forms == Form.NUMBER, sizes, is_clock_like)
        read(Measure.LENGTH, forms == Form.TEXT, np.log2(cells["entries"]).round(), False)
        read(Measure.UNKNOWN, forms != Form.NUMBER, cells["unknown"] / cells["entries"], False)

    def _read_rows(self, samples: Sequence[Sample]) -> None:
        cells, rows = self._fields.cells, np.arange(len(samples))
        unknown, entries = (
            np.bincount(cells["row"], cells[column], len(rows)) for column in ("unknown", "entries")
        )
        chances = np.clip([sample.confidence for sample in samples], 1 - _SUREST, _SUREST)
        for measure, values in (
            (Measure.ALL_UNKNOWN, unknown / np.maximum(entries, 1)),
            (Measure.CONFIDENCE, np.log2(chances / (1 - chances))),
        ):
            self._add(_gauges(np.zeros(1, np.int64), measure), _Readings(0 * rows, rows, values))

    def _read_answers(self, samples: Sequence[Sample], positive: Class | None) -> None:
        """Of two classes, the positive one's share says it all."""
        hash_of = {answer: own for own, answer in self._classes.items()}
        hashes = np.array([hash_of[sample.answer] for sample in samples])
        (rows,) = np.nonzero(hashes if positive is None else hashes == _hash(positive))
        classes, answers = np.unique(hashes[rows], return_inverse=True)
        self._add(_gauges(classes, Measure.ANSWER), _Readings(answers, rows, np.ones(len(rows))))

    def _add(self, gauges: Records, readings: _Readings) -> None:
        first = sum(len(earlier) for earlier, _ in self._parts)
        self._parts.append((gauges, readings._replace(gauges=first + readings.gauges)))


def _gauges(subjects: Integers, measure: Measure) -> Records:
    gauges = np.zeros(len(subjects), GAUGE)
    gauges["key"] = key_of(subjects, measure)
    return gauges


def _hash(answer: Class) -> int:
    return 1 + zlib.crc32(as_key(answer).encode())


def _unknown_entries(model: Model, rows: Rows, samples: Sequence[Sample]) -> Flags:
    """As they were when they were predicted.

    A row's own label may have been learned since, so a feature counts as unknown if it has been
    seen only once, and that lately.
    """
    frequencies = model.learner.frequencies(rows)
    labels_since = model.cursor.position - np.array([sample.revision for sample in samples])
    faded = np.repeat((1 - _FADING) ** labels_since, np.diff(rows.indptr))
    is_seen_once = (faded < 1) & (faded < frequencies) & (frequencies < 1 + _FADING / 2)
    return np.asarray((frequencies == 0) | is_seen_once)


def _edition_of(model: Model) -> int:
    """A number that changes when the model's answers may change for another cause than a label."""
    spec = model.spec
    replaced = max((e.time for e in model.history.events if e.kind in _NEW_STATES), default=0)
    settings = spec.classes, spec.retirements(), spec.class_weights, spec.probability_threshold
    return zlib.crc32(msgspec.json.encode([replaced, spec.max_weights, *settings], order="sorted"))
