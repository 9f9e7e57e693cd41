"""How each label came: promptly, late, sorted, or as a complaint.

Labels that are all mistakes may be complaints, or a reversal. The predictions between them tell
which: complaints leave far more of those without a label than is usual for the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.model.events import Example
from app.model.records import Served
from learners.kernels.arrays import Codes
from learners.sparse.rows import Delivery

# A label is late if so many others were learned since its prediction.
LATE = 10

_SPARSE, _WIDEST = 2.0, 8.0  # times the usual gap
_DOUBT_MARGIN, _FAIR_EXCESS = 1.15, 0.05
_RECENT_MEMORY, _USUAL_MEMORY, _EXCESS_MEMORY, _STALE_AFTER = 4.0, 10.0, 80.0, 50.0  # labels
_MOST_EXCUSES = 500

_SORTED_RUN, _RUNS_MEMORY = 8.0, 5.0

# With more, a mistake is an ordinary label for most classes' learners, and is best learned in full.
_MOST_CLASSES = 9

# While `on_expiry` supplies the right answers, mistakes are not all that the model hears of.
_ASSUMED_FOR = 50  # labels


@dataclass
class ArrivalTracker:
    """A gap is the distance between the serial numbers of two labelled predictions in turn."""

    last_serial: int = 0
    usual_gap: float = 1.0  # while the labels look like a fair sample
    recent_gap: float = 1.0
    excess: float = 0.08  # the recent share of mistakes, beyond what the probabilities allow for
    last_confirmed: int = 0  # the highest serial whose label agreed
    last_mistaken: int = 0
    excuses: int = 0  # confirmations that came out of order, and may come so again
    assumed_for: int = 0
    run_class: int = 0
    run_length: int = 0
    usual_run: float = 0.0  # its length

    def of(self, examples: Sequence[Example], classes: int) -> Codes:
        return np.array([self.next(example, classes) for example in examples], np.int8)

    def next(self, example: Example, classes: int) -> Delivery:
        delivery = (
            self._by_id(example, example.served, classes) if example.served else Delivery.PROMPT
        )
        # Each class's learner sees only its own runs, and all the others as one.
        is_sorted = classes > 2 and self._is_sorted(example.label)
        return Delivery.SORTED if is_sorted and delivery != Delivery.COMPLAINT else delivery

    def _is_sorted(self, label: int) -> bool:
        if label != self.run_class and self.run_length:
            change = self.run_length - self.usual_run
            self.usual_run += change / _RUNS_MEMORY if self.usual_run else change
            self.run_length = 0
        self.run_class, self.run_length = label, self.run_length + 1
        return self.usual_run > _SORTED_RUN

    def _by_id(self, example: Example, served: Served, classes: int) -> Delivery:
        if example.is_assumed or example.is_matured:
            self.assumed_for = _ASSUMED_FOR
        elif self.assumed_for:
            self.assumed_for -= 1
        elif classes <= _MOST_CLASSES and self._is_complaint(served, example.label):
            return Delivery.COMPLAINT
        return Delivery.LATE if example.position - served.revision > LATE else Delivery.PROMPT

    def _is_complaint(self, served: Served, label: int) -> bool:
        """Among complaints, a few confirmations are no fair sample either, and count as such."""
        if not served.serial:
            return False
        gap, self.last_serial = max(abs(served.serial - self.last_serial), 1), served.serial
        is_mistake, doubt = label != served.answer, 1 - (served.probabilities[served.answer] or 0)
        self.excess += (is_mistake - _DOUBT_MARGIN * doubt - self.excess) / _EXCESS_MEMORY
        if self._is_out_of_order(served.serial, is_mistake):
            return False

        if is_mistake:
            self.usual_gap += (1 - self.usual_gap) / _STALE_AFTER
        elif self.excess < _FAIR_EXCESS:
            self.usual_gap += (gap - self.usual_gap) / _USUAL_MEMORY
        self.recent_gap += (min(gap, _WIDEST * self.usual_gap) - self.recent_gap) / _RECENT_MEMORY
        is_sparse = self.recent_gap > _SPARSE * self.usual_gap
        return is_sparse and (is_mistake or self.excess > 2 * _FAIR_EXCESS)

    def _is_out_of_order(self, serial: int, is_mistake: bool) -> bool:
        """In a batch sorted by class, the labels in a mistake's gap come before or after it."""
        if not is_mistake:
            self.excuses = min(self.excuses + (serial < self.last_mistaken), _MOST_EXCUSES)
            self.last_confirmed = max(self.last_confirmed, serial)
            return False
        is_excused = self.excuses > 0 or serial < self.last_confirmed
        self.last_mistaken, self.excuses = max(self.last_mistaken, serial), max(self.excuses - 1, 0)
        return is_excused
