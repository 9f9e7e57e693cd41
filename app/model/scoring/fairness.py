"""Whether the labels that were scored can speak for a model's traffic."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.model.merges import Merges
from app.model.scoring import order, selection
from app.model.scoring.recent import CERTAIN, Columns, RecentLabels, Source
from app.model.scoring.selection import ALL
from app.schemas.classes import Classes
from app.schemas.replies import ProblemCode
from app.schemas.spec import Spec
from learners.kernels.arrays import Integers, State

HANDFUL = 10  # so few labels claim nothing about the traffic, so their figures are shown

_LEAST_JUDGED = 200  # a shorter window is judged with the labels before it
_STRETCH = 100
_STRAYS = 5
_LEAST_RUN = 30
_LEAST_LATE, _TOLERATED_LATE = 2, 0.1  # of the labels of a class in the window
_PICKED: set[ProblemCode] = {"only_mistakes", "only_unsure", "only_one_answer", "only_reviewed"}

# The share of all labels that may be unfair, for the overall figures to stand.
_TOLERATED, _TOLERATED_IF_RUNS_ARE_USUAL = 0.03, 1 / 3
_ALWAYS_TOLERATED = 30


class Judgement(NamedTuple):
    faults: dict[ProblemCode, int]  # of the window, each with how many labels it spoils
    is_fair_overall: bool


@dataclass
class _Totals:
    labels: int = 0
    served: int = 0
    untraced: int = 0  # labels from a release that did not record whether they were served
    highest_serial: int = 0
    in_runs: int = 0  # labels in stretches that had natural runs
    unfair_learning: int = 0
    unfair_served: int = 0
    usual_confidence: int = 0  # on labels that nobody picked; 0 if there is none to go by
    run_answer: int = 0  # the one that the latest labelled predictions nearly all had
    right_before_run: int = 0  # the share, in CERTAIN, of other and right answers before those
    most_due_in_run: int = 0  # the share of other labels up to which those may have been picked
    reviewed_at: int = 0
    mistakes_since: int = 0  # served ones, since that review
    was_fair: int = 1


class _Run(NamedTuple):
    """The latest labelled predictions that nearly all had one answer."""

    rows: Columns
    answer: int
    right_before: int
    most_due: int


class Fairness:
    """`judge` looks at the whole window, so only the stats call it.

    The history and the overall figures rest on reviews, which are spaced so that a label costs the
    same under any window.
    """

    def __init__(self, spec: Spec) -> None:
        self.counts = [0] * len(spec.classes)
        self._positive = spec.positive_index()
        self._assumed = _assumed_class(spec)
        self._recent = RecentLabels(max(spec.window, _LEAST_JUDGED))
        self._totals = _Totals()

    def record(
        self,
        labels: list[int],
        answers: list[int],
        confidences: list[int],
        sources: list[int],
        serials: list[int],
        *marking: list[int],
    ) -> bool:
        """Take some labels, at most up to the next multiple of `HANDFUL`, and review them if due.

        The arguments are the fields of `Columns`. Returns whether there was a review.
        """
        totals = self._totals
        self._recent.extend(labels, answers, confidences, sources, serials, *marking)
        totals.labels += len(labels)
        for label in labels:
            self.counts[label] += 1
        if max(sources) >= Source.SERVED:
            for label, answer, source in zip(labels, answers, sources, strict=True):
                if source >= Source.SERVED:
                    totals.served += 1
                    totals.mistakes_since += label != answer
            totals.highest_serial = max(totals.highest_serial, *serials)
        if totals.labels % HANDFUL:
            return False
        if totals.labels % _STRETCH == 0:
            totals.in_runs += _STRETCH * order.comes_in_runs(self._recent.latest(_STRETCH).labels)
        if is_due := self._is_review_due():
            self._review()
        return is_due

    @property
    def was_fair(self) -> bool:
        """The window, at the latest review."""
        return bool(self._totals.was_fair)

    @property
    def served(self) -> int | None:
        """How many of the labels were of served answers, if that is known."""
        totals = self._totals
        return totals.served if totals.untraced <= totals.labels / 100 else None

    @property
    def commonest_lately(self) -> int:
        """Of the labels that `one_class` is about."""
        window = self._recent.latest()
        sample = _sample_of(window)
        size = self._sampled_of_one_class(window, sample)
        return int(np.bincount(sample.labels[-size:] if size else window.labels).argmax())

    def coverage(self, size: int) -> float | None:
        """The share of predictions that the latest labels cover."""
        window = self._recent.latest(size)
        return selection.coverage(window.serials[window.sources >= Source.SERVED])

    def judge(self) -> Judgement:
        window, totals = self._recent.latest(), self._totals
        faults = self._faults(window, _sample_of(window), self._run_of(window))
        # Once every prediction has its label, neither the order nor the choice matters.
        is_complete = totals.served >= ALL * totals.highest_serial > 0
        unfair = totals.unfair_learning + (0 if is_complete else totals.unfair_served)
        tolerated = _TOLERATED_IF_RUNS_ARE_USUAL if self._runs_are_usual else _TOLERATED
        if unfair > max(tolerated * totals.labels, _ALWAYS_TOLERATED):
            return Judgement(faults, False)
        if not faults:
            return Judgement(faults, True)
        if faults.keys() & {"only_one_answer", "late_labels"}:
            return Judgement(faults, is_complete and "late_labels" not in faults)
        match _main_source(window):
            case Source.LEARNING:
                is_fair = self._runs_are_usual and faults.keys() <= {"one_class", "sorted_labels"}
            case Source.FROZEN:
                is_fair = max(self.counts) < ALL * totals.labels
            case _:
                is_fair = is_complete
        return Judgement(faults, is_fair)

    def configure(self, spec: Spec) -> None:
        self.counts += [0] * (len(spec.classes) - len(self.counts))
        self._positive = spec.positive_index()
        self._assumed = _assumed_class(spec)
        self._recent.resize(max(spec.window, _LEAST_JUDGED))

    @property
    def nbytes(self) -> int:
        return self._recent.nbytes

    def state(self) -> State:
        totals = dict(vars(self._totals))
        return {"counts": list(self.counts), "recent": self._recent.state(), "totals": totals}

    def restore(self, state: State) -> None:
        self.counts = np.reshape(state["counts"], len(self.counts)).astype(np.int64).tolist()
        self._recent.restore(state["recent"], len(self.counts))
        self._totals = _Totals(**{key: int(value) for key, value in state["totals"].items()})
        if not len(self._recent) <= self._totals.labels == sum(self.counts):
            raise ValueError("the counts by class must add up to the labels")

    @property
    def _since_review(self) -> int:
        return self._totals.labels - self._totals.reviewed_at

    @property
    def _runs_are_usual(self) -> bool:
        return 8 * self._totals.in_runs > self._totals.labels

    def _is_review_due(self) -> bool:
        totals, size, since = self._totals, len(self._recent), self._since_review
        # Reports come slowly, and each one would pull the history down meanwhile.
        if totals.was_fair and 10 * totals.mistakes_since > 9 * since:
            return since >= size / 50
        return since >= max(size / 10, min(size / 4, _STRETCH / 2))

    def _review(self) -> None:
        window, totals = self._recent.latest(), self._totals
        sample, run = _sample_of(window), self._run_of(window)
        faults = self._faults(window, sample, run)
        # A label is in many reviews, and each counts its part of the label's stay in the window.
        part = min(self._since_review / self._recent.capacity, 1)
        # One review alone may have been misled by chance.
        unfair = 0 if totals.was_fair else round(part * max(faults.values(), default=0))
        if faults.keys() & _PICKED:
            totals.unfair_served += unfair
        elif "late_labels" in faults:
            totals.unfair_learning += unfair  # since complete labels do not make up for them
        elif faults and (source := _main_source(window)) != Source.FROZEN:
            totals.unfair_learning += unfair * (source == Source.LEARNING)
            totals.unfair_served += unfair * (source != Source.LEARNING)

        if sample.size == 0 and window.size >= _STRETCH:
            totals.usual_confidence = int(window.confidences[-_STRETCH:].sum()) // _STRETCH
        elif sample.size >= _LEAST_JUDGED and not faults:
            totals.usual_confidence = 0  # the sample is fair, so later doubt is the model's own
        totals.run_answer, totals.right_before_run = run.answer, run.right_before
        totals.most_due_in_run = run.most_due
        totals.reviewed_at, totals.mistakes_since = totals.labels, 0
        totals.was_fair = int(not faults)

    def _faults(self, window: Columns, sample: Columns, run: _Run) -> dict[ProblemCode, int]:
        faults: dict[ProblemCode, int] = {}
        if window.size <= HANDFUL:
            return faults
        is_whole = _is_whole_traffic(window)
        if not is_whole:
            if (spoilt := self._of_one_class(window)) is None:
                spoilt = self._sampled_of_one_class(window, sample) or None
            if spoilt is not None:
                faults["one_class"] = spoilt
        if spoilt := self._learned_sorted(window) or (0 if is_whole else self._cut_blocks(window)):
            faults["sorted_labels"] = spoilt
        if sample.size > max(HANDFUL, window.size / 100):
            usual = self._totals.usual_confidence
            if spoilt := selection.reported_mistakes(sample):
                faults["only_mistakes"] = spoilt
            elif selection.is_less_sure(sample.confidences, usual) or selection.is_cut_off(
                sample.confidences
            ):
                faults["only_unsure"] = sample.size
        if "only_mistakes" not in faults and self._is_picked_by_answer(window, run):
            faults.pop("only_unsure", None)  # a model is less sure of its rarer answer
            faults["only_one_answer"] = run.rows.size
        if "only_mistakes" not in faults and (picked := selection.picked_by_marks(window)):
            faults = {"only_reviewed": picked}  # which explains the other signs
        if late := self._late(window):
            faults["late_labels"] = 2 * late  # each has an assumed label that was false
        return faults

    def _sampled_of_one_class(self, window: Columns, sample: Columns) -> int:
        """How many of the latest picked labels are of one class, whatever else the window holds."""
        label, size = selection.latest_run(sample.labels)
        if size <= HANDFUL or (self._runs_are_usual and size < _LEAST_JUDGED):
            return 0
        # After a balanced warm-up, a fair sample may well be nearly all of the usual class.
        if label != self._positive and (self._positive is not None or size < _STRETCH):
            return 0
        # Of a batch that was labelled in full, the window may hold only the last class.
        if sample.serials[-size:].max() < window.serials.max():
            return 0
        own = int(np.count_nonzero(sample.labels[-size:] == label))
        earlier = self._totals.labels - size
        expected = size * (earlier - (self.counts[label] - own)) / max(earlier, 1)
        is_unlikely = expected >= max(selection.LEAST_EXPECTED, 10 * (size - own))
        return size if is_unlikely and 10 * own > np.count_nonzero(window.labels == label) else 0

    def _run_of(self, window: Columns) -> _Run:
        totals, is_chosen = self._totals, _is_chosen(window)
        chosen = window.at(is_chosen)
        answer, size = selection.latest_run(chosen.answers)
        start = int(np.flatnonzero(is_chosen)[-size]) if size else window.size
        right, most_due = 0, 0
        if answer == totals.run_answer and (start < _STRETCH or not totals.was_fair):
            # The labels before this run have left the window, or may have been picked too.
            right, most_due = totals.right_before_run, totals.most_due_in_run
        if start >= _STRETCH:
            before = window.at(slice(start))
            right = max(right, selection.right_with_other_answers(before, answer))
            most_due = max(most_due, selection.most_due_if_picked(before, answer))
        elif size == totals.labels and answer == self._positive:
            # With no earlier answers to go by, a trained model is taken not to flag everything.
            right = 0 if window.confidences[0] == CERTAIN // 2 else CERTAIN // 2
        later_half = chosen.at(slice(chosen.size - size // 2, None))
        if selection.has_other_answers(later_half, answer):  # they are just rare by now
            right = selection.right_with_other_answers(later_half, answer)
        return _Run(chosen.at(slice(chosen.size - size, None)), answer, right, most_due)

    def _is_picked_by_answer(self, window: Columns, run: _Run) -> bool:
        if run.rows.size < (_LEAST_JUDGED if self._runs_are_usual else _LEAST_RUN):
            return False
        if run.answer != self._positive:
            due = CERTAIN * int(np.count_nonzero(run.rows.labels != run.answer)) / run.rows.size
            if due > run.most_due:
                return False  # the other classes are all there, and the model does miss them
            missed_before = run.most_due - run.right_before / 2  # roughly
            if due < min(missed_before / 2, missed_before - CERTAIN / 20):
                return False  # they have become rare, as after a balanced warm-up
        right_before = run.right_before / CERTAIN
        if not selection.lacks_other_answers(run.rows, run.answer, right_before):
            return False
        # The predictions without a label must be enough to hold the answers that are missing.
        serials, own = window.serials, np.sort(run.rows.serials)
        stragglers = len(own) // 20
        within = serials[(serials >= own[stragglers]) & (serials <= own[-1 - stragglers])]
        return (selection.coverage(within) or 1) < min(ALL, 1 - right_before / 2)

    def _late(self, window: Columns) -> int:
        """How many labels seem to contradict the one that was assumed when they were overdue."""
        has_expired = window.sources == Source.EXPIRED
        if self._assumed is None or not has_expired.any():
            return 0
        since = window.at(slice(int(has_expired.argmax()), None))
        classes = len(self.counts)
        late = np.bincount(since.labels[since.sources < Source.SERVED], minlength=classes)
        agreeing, late[self._assumed] = int(late[self._assumed]), 0
        if 2 * agreeing >= late.sum():  # examples of all classes are being taught
            return 0
        tolerated = _TOLERATED_LATE * np.bincount(since.labels, minlength=classes)
        return int(late[(late >= _LEAST_LATE) & (late > tolerated)].sum())

    def _of_one_class(self, window: Columns) -> int | None:
        """How many labels are spoilt for good, or None if the mix may well be the traffic's."""
        counts, size, total = np.bincount(window.labels), window.size, self._totals.labels
        commonest = int(counts.argmax())
        others, others_ever = size - int(counts[commonest]), total - self.counts[commonest]
        if others > min(size / 10, _STRAYS + size / 50) or (others and self._runs_are_usual):
            return None
        # The positive class is the one that is looked for, so it is seldom all of the traffic.
        if commonest == self._positive or size * others_ever / total >= max(20, 5 * others):
            return size
        # This is also how a fair stream with a rare class begins.
        return 0 if others_ever <= min(_STRAYS, total / 50) else None

    def _learned_sorted(self, window: Columns) -> int:
        """How many labels were scored just after their like was learned."""
        labels = window.labels[_follows_learning(window)]
        if 20 * len(labels) < window.size:
            return 0
        if order.is_sorted(labels, runs_are_usual=self._runs_are_usual):
            return len(labels)
        spoilt = 0 if self._runs_are_usual else order.in_impossible_runs(labels, self.counts)
        return spoilt if 10 * spoilt >= window.size else 0

    def _cut_blocks(self, window: Columns) -> int:
        """Other answers are true in any order, but the window may hold only some of the blocks."""
        labels = window.labels[~_follows_learning(window)]
        if 2 * len(labels) < window.size or self._totals.labels == window.size:
            return 0
        is_sorted = order.is_sorted(labels, runs_are_usual=self._runs_are_usual)
        return len(labels) if is_sorted and _has_few_blocks(labels) else 0


def _follows_learning(window: Columns) -> NDArray[np.bool_]:
    sources = window.sources
    follows: NDArray[np.bool_] = (sources == Source.LEARNING) | (sources == Source.RESCORED)
    return follows


def _assumed_class(spec: Spec) -> int | None:
    label = spec.on_expiry.label if spec.on_expiry else None
    return None if label is None else Merges(spec).label(Classes(spec.classes).index(label))


def _is_chosen(window: Columns) -> NDArray[np.bool_]:
    """Whether somebody sent the label for a known prediction."""
    is_chosen: NDArray[np.bool_] = (window.serials > 0) & (window.sources != Source.EXPIRED)
    return is_chosen


def _sample_of(window: Columns) -> Columns:
    """The labels of predictions that somebody may have picked."""
    served = window.at(_is_chosen(window))
    return served.at(selection.is_sampled(served.serials)) if served.size else served


def _main_source(window: Columns) -> int:
    source = int(np.bincount(window.sources).argmax())
    return Source.LEARNING if source == Source.RESCORED else source


def _is_whole_traffic(window: Columns) -> bool:
    """Whether it holds a stretch of the predictions with none left out, and little else."""
    if np.count_nonzero(window.sources == Source.EXPIRED) >= ALL * window.size:
        return True
    serials = np.sort(window.serials[window.serials > 0])
    if len(serials) < ALL * window.size:
        return False
    stragglers = len(serials) // 20
    return (selection.coverage(serials[stragglers : len(serials) - stragglers]) or 0) >= ALL


def _has_few_blocks(labels: Integers) -> bool:
    return len(order.run_lengths(labels)) < 3 * int(np.count_nonzero(np.bincount(labels)))
