"""One rebuild: read the archive, teach scratch models, catch up with the log, and install.

It changes nothing until the new state is installed, in one atomic step. So a worker that dies
leaves the model as it was, with the same needs, and any worker starts again.
"""

import asyncio
import time
from collections.abc import Sequence
from typing import NamedTuple

from app.errors import DamagedData, UnknownCheckpoint
from app.model.forgetting import OwnFeatures
from app.model.kept import Kept, flattened
from app.model.lineage import Lineage, Rebuilt
from app.model.model import Model
from app.model.ordering import Sample
from app.schemas.spec import Spec
from app.service import checkpoints
from app.service.rebuilding import erasing, planning
from app.service.rebuilding.planning import Plan
from app.service.rebuilding.reading import PAGE_BYTES, PAGE_EXAMPLES, pages, readable
from app.service.rebuilding.students import Student, Students
from app.service.rebuilding.trail import Trail
from app.store.archive import ExamplePage, KeptExample
from app.store.protocol import Checkpoint, Cursor, Head, StaleCursor
from app.worker import snapshots
from app.worker.cached_model import CachedModel
from app.worker.precompiling import precompile_for
from app.worker.worker import Worker
from learners.sparse.rows import Rows

# A step of learning in a thread, after which the rebuild can be stopped. Each has a fixed cost for
# every class, and in a longer one single calls would hold the interpreter for milliseconds.
_STEP_SECONDS, _STEP_EXAMPLES = 1.0, 500
_PAUSE_SECONDS = 0.05


class Situation(NamedTuple):
    """How a model stood when a rebuild was planned."""

    head: Head
    cursor: Cursor
    spec: Spec
    lineage: Lineage
    withdrawn: list[KeptExample]  # up to the cursor

    @classmethod
    async def of(cls, worker: Worker, name: str, *, in_full: bool = True) -> "Situation":
        """Unless `in_full`, it has only enough of the withdrawn examples to make the plan."""
        cursor, spec, lineage = await worker.read(
            name, lambda model: (model.cursor, model.spec, model.lineage.copy()), quick=True
        )
        head, withdrawn = await worker.store.head(name), list[KeptExample]()
        if head.archive.withdrawn:
            async for page in pages(worker.store, name, withdrawn=True):
                withdrawn += [own for own in page.examples if own.changed_at <= cursor.position]
                if withdrawn and not in_full:
                    break
        return cls(head, cursor, spec, lineage, withdrawn)

    @property
    def plan(self) -> Plan | None:
        learned = (own for own in self.withdrawn if own.changed_at > self.lineage.erased_until)
        first_erased = next((example.position for example in learned), None)
        return planning.choose(
            self.spec, self.lineage, self.head, self.cursor.position, first_erased
        )


class Rebuild:
    """`run` raises `StaleCursor` if the model changes in a way that spoils the plan."""

    def __init__(
        self, worker: Worker, cached: CachedModel, start: Situation, plan: Plan | None
    ) -> None:
        self._worker, self._store = worker, worker.store
        self._cached, self._name = cached, cached.name
        self._start, self._plan = start, plan
        self._read_until = 0  # the position of the last example that was read
        self._missing_until = start.head.archive.missing_until
        self._copied_at = 0  # the live model's position, if the new learner starts as its copy
        self._taught = self._to_teach = 0
        self._trail = Trail(worker.store, cached.name)
        self._trail.add(start.cursor)

    @property
    def progress(self) -> float:
        return self._taught / (self._to_teach + 1)

    async def run(self) -> None:
        async with self._trail.followed():
            features = await self._rebuild()
        if withdrawn := self._start.withdrawn:
            await erasing.finish(self._worker, self._name, withdrawn, features)

    async def _rebuild(self) -> OwnFeatures:
        """Returns the features that only withdrawn examples have."""
        start, plan = self._start, self._plan
        kept = [own async for page in pages(self._store, self._name) for own in self._take(page)]
        erased = readable(self._name, start.withdrawn)
        features = await erasing.own_features(erased, kept, start.head.archive.ever_withdrawn)
        if plan:
            students = await self._students_for(plan, await asyncio.to_thread(self._learned, kept))
            self._to_teach = sum(len(student.examples) for student in students.all)
            for student in students.all:
                due = await asyncio.to_thread(self._due_to, students, student, student.examples)
                await self._teach(student, due)
            while not await self._catch_up_and_install(plan, students, features):  # noqa: ASYNC110
                await asyncio.sleep(_PAUSE_SECONDS)
        return features

    def _take(self, page: ExamplePage) -> list[Kept]:
        start = self._start
        is_same_model = page.cursor.incarnation == start.cursor.incarnation
        if not is_same_model or page.spec_position > start.cursor.position:
            raise StaleCursor
        self._trail.add(page.cursor)
        if page.missing_until > self._read_until:  # an example went before it was read
            if self._plan and page.missing_until > self._plan.may_miss_until:
                raise StaleCursor
            self._missing_until = page.missing_until
        if page.examples:
            self._read_until = page.examples[-1].position
        return readable(self._name, page.examples)

    def _learned(self, kept: list[Kept]) -> list[Kept]:
        known = (own.as_known_to(self._start.lineage) for own in kept)
        return [own for own in known if own.is_learned_by(self._start.lineage)]

    async def _students_for(self, plan: Plan, examples: list[Kept]) -> Students:
        await precompile_for(plan.spec)
        start = None
        if plan.base:
            start = await self._state_of(plan.base)
        elif plan.method == "from_start":
            start = await asyncio.to_thread(Model, plan.spec, Cursor(""))
        elif plan.teaches_model:
            start = await self._cached.replica.read(Model.copy)
            self._copied_at = start.cursor.position
            self._trail.add(start.cursor)
        if start:
            start.lineage = Lineage()
            start.classifier.hold_back(None)
        counts = await self._cached.replica.read(
            lambda live: live.scoreboard.label_counts, quick=True
        )
        sample = Sample(examples, counts, self._missing_until)
        return await asyncio.to_thread(Students, plan, start, sample)

    async def _state_of(self, base: Checkpoint) -> Model:
        head = self._start.head
        try:
            model = await checkpoints.state_of(self._worker, self._name, head, base)
        except UnknownCheckpoint:
            raise StaleCursor from None
        except DamagedData as error:  # every plan would choose it again
            await erasing.drop_damaged(self._worker, self._name, head, base, error)
            raise StaleCursor from None
        if model.cursor.position != base.position:  # a later state has taken its name
            raise StaleCursor
        return model

    def _due_to(
        self, students: Students, student: Student, examples: Sequence[Kept]
    ) -> Sequence[Kept]:
        """A copy of the live model already has the labels that came between the plan and it."""
        if student is not students.champion or not self._copied_at:
            return examples
        known = range(self._start.cursor.position + 1, self._copied_at + 1)
        return [own for own in examples if own.stored.position not in known]

    async def _teach(self, student: Student, examples: Sequence[Kept]) -> None:
        done, size = 0, 1
        while done < len(examples):
            some, started = examples[done : done + size], time.perf_counter()
            await asyncio.to_thread(student.replay.teach, some, student.amended_until)
            done, self._taught = done + len(some), min(self._taught + len(some), self._to_teach)
            fitting = round(len(some) * _STEP_SECONDS / (time.perf_counter() - started))
            size = max(min(fitting, 2 * size, _STEP_EXAMPLES), 1)

    async def _catch_up_and_install(
        self, plan: Plan, students: Students, features: OwnFeatures
    ) -> bool:
        """One attempt, which another worker's snapshot can foil. What it has taught stays."""

        async def next_page() -> ExamplePage:
            return await self._store.archive.page(
                self._name, self._read_until, PAGE_EXAMPLES, PAGE_BYTES
            )

        async def at_the_end(live: Model) -> tuple[ExamplePage, Model | None]:
            await replica.catch_up(live)
            if not (page := await next_page()).is_last:
                return page, None
            await replica.catch_up_to(live, page.cursor)
            return page, await asyncio.to_thread(live.copy)

        replica, model, is_near = self._cached.replica, None, True
        while not model:
            page, model = await replica.use(at_the_end) if is_near else (await next_page(), None)
            examples, is_near = self._take(page), page.is_last
            for student in students.all:
                await self._teach(student, self._due_to(students, student, examples))

        relabelled = await self._relabelled_meanwhile(model) if students.all else []
        await asyncio.to_thread(self._assemble, model, plan, students, relabelled, features)
        await self._trail.check()
        head = await self._store.head(self._name)
        undo = checkpoints.UNDO if plan.keeps_undo else ""
        if undo and not self._cached.has_sound_snapshot(head):
            await self._cached.head_with_snapshot(0)
            return False
        try:
            return await snapshots.install_rebuilt(self._store, self._name, head, model, undo)
        except StaleCursor:  # the log was trimmed past it. The next page tells any graver cause.
            return False

    async def _relabelled_meanwhile(self, live: Model) -> list[Kept]:
        """They may have been read with their old labels, and the next rebuild will mend that."""
        found = []
        for need in live.lineage.needs:
            if need.reason == "relabel" and need.position > self._start.cursor.position:
                page = await self._store.archive.page(self._name, need.subject - 1, 1, PAGE_BYTES)
                found += [own for own in page.examples if own.position == need.subject]
        return readable(self._name, found)

    def _assemble(
        self,
        model: Model,
        plan: Plan,
        students: Students,
        relabelled: list[Kept],
        features: OwnFeatures,
    ) -> None:
        """Turn a copy of the live model into the rebuilt one."""
        students.fit_into(model, plan)
        for classifier in model.contenders:
            rows = flattened([own.sent for own in relabelled], classifier.spec.style)
            for example, row in zip(relabelled, rows, strict=True):
                if row is not None:
                    classifier.insist(Rows.from_packed([row]), model.merges.label(example.label))
        model.lineage.relearned += plan.method == "in_place" and plan.teaches_model
        if plan.method != "from_start":
            features.drop_from(model)

        lineage, planned_at = model.lineage, self._start.cursor.position
        if plan.leaves_needs:  # what the examples taught beside their words is still to unlearn
            lineage.owe_erasure(min(own.position for own in self._start.withdrawn), planned_at)
        else:
            lineage.needs = [need for need in lineage.needs if need.position > planned_at]
        lineage.erased_until = planned_at
        if plan.method == "from_start":
            lineage.has_unkept_past, lineage.missing_ignored = False, self._missing_until
        if plan.teaches_model:
            base = plan.base.position if plan.base else 0
        else:
            base = min([planned_at, *(own.position - 1 for own in self._start.withdrawn)])
        lineage.latest = Rebuilt(plan.method, plan.reasons, base)
