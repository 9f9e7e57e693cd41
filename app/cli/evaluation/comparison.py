"""Running every spec on the same rows."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, NamedTuple

from app.cli import unknown_columns
from app.cli.evaluation import alternatives, criteria, runner
from app.cli.evaluation.criteria import Criterion
from app.cli.evaluation.row_cache import RowCache
from app.cli.evaluation.runner import Plan, Run
from app.cli.evaluation.sources import Rows
from app.cli.evaluation.specs import OF_THE_CLASSES, Candidate
from app.cli.output import CommandError, note
from app.cli.progress import progress_bar
from app.cli.readers import Options, open_file
from app.cli.shuffling import should_shuffle
from app.cli.validation import LabelledFile, check_labelled
from app.encoders import loading
from app.schemas.spec import Spec
from learners.kernels.jit import has_compiled_kernels


class Result(NamedTuple):
    name: str
    body: dict[str, Any]  # the spec without its defaults
    spec: Spec
    runs: list[Run]


@dataclass
class Comparison:
    file: str
    rows: int
    plan: Plan
    criterion: Criterion
    results: list[Result]
    asked_for: int  # so many results come first, and the rest are of alternatives

    @property
    def has_test(self) -> bool:
        return self.results[0].runs[0].test is not None


def compare(
    candidates: list[Candidate],
    plan: Plan,
    source: AbstractContextManager[Rows],
    test_path: Path | None,
    options: Options,
    *,
    tries_alternatives: bool = False,
) -> Comparison:
    with ExitStack() as stack:
        rows = stack.enter_context(source)
        files = [check_labelled(rows.file)]
        if test_path:
            files.append(check_labelled(stack.enter_context(open_file(test_path, options))))
        specs = _resolve(candidates, files, rows.classes)
        if assumed := sum(file.statuses["assumed"] for file in files):
            note(f"Labels that were only assumed at expiry, and count as true here: {assumed:,}.")
        plan = replace(plan, shuffle=should_shuffle(files[0], plan.shuffle, plan.seed))
        if test_path:
            unknown_columns.warn_if_only_in_test(files[0].file, files[1].file)
        caches = _Caches(files, lambda: stack.enter_context(TemporaryFile()))
        entrants = list(zip(candidates, specs, strict=True))
        ranked_rows = caches.of(specs[0])[-1]
        if tries_alternatives:
            entrants += _alternatives(specs[0], caches, has_text=files[0].has_text)
        criterion = criteria.choose(ranked_rows.label_counts, [spec for _, spec in entrants])
        if not has_compiled_kernels():
            note("Compiling the learners. This happens once, and takes some seconds.")
        results: list[Result] = []
        for candidate, spec in entrants:
            title = f"spec {len(results) + 1} of {len(entrants)}"
            runs = _runs(title, spec, plan, criterion, *caches.of(spec))
            results.append(Result(candidate.name, candidate.body, spec, runs))
        name = files[0].file.source.name
        return Comparison(name, files[0].rows, plan, criterion, results, len(candidates))


class _Caches:
    """The rows of the file and of the test file, read once for all specs that flatten alike."""

    def __init__(self, files: list[LabelledFile], new_scratch: Callable[[], BinaryIO]) -> None:
        self._files, self._new_scratch = files, new_scratch
        self._by_key: dict[object, list[RowCache]] = {}
        self._told = {0}  # the counts of repeats that need no note

    def of(self, spec: Spec) -> list[RowCache]:
        if (key := RowCache.key(spec)) not in self._by_key:
            self._by_key[key] = [self._read(file, spec) for file in self._files]
        return self._by_key[key]

    def _read(self, file: LabelledFile, spec: Spec) -> RowCache:
        cache = RowCache(file, spec, self._new_scratch())
        if (repeats := cache.repeats) not in self._told:
            self._told.add(repeats)
            note(
                f"Rows passed over, as the service would, since their id came before: {repeats:,}."
            )
        return cache


def _alternatives(
    default: Spec, caches: _Caches, *, has_text: bool
) -> Iterator[tuple[Candidate, Spec]]:
    classes = default.model_dump(include=set(OF_THE_CLASSES))
    for candidate in alternatives.to(default, has_text=has_text):
        try:
            caches.of(spec := candidate.resolve(classes))
        except CommandError as error:  # nobody asked for it, so it must not stop the rest
            note(f"Leaving out {candidate.name}. {error}")
        else:
            yield candidate, spec


def _resolve(
    candidates: list[Candidate], files: list[LabelledFile], classes: dict[str, Any] | None
) -> list[Spec]:
    """Validate every spec before any is run, so that a mistake in the last one costs no time."""
    if classes is None and any("classes" not in candidate.body for candidate in candidates):
        classes = {"classes": files[0].labels.classes()}
    specs = [candidate.resolve(classes or {}) for candidate in candidates]
    for spec in specs:
        for file in files:
            file.check_against(spec)
        if spec.encoder:
            loading.load(spec.encoder)
    return specs


def _runs(
    title: str,
    spec: Spec,
    plan: Plan,
    criterion: Criterion,
    train: RowCache,
    test: RowCache | None = None,
) -> list[Run]:
    seeds = range(plan.seed, plan.seed + plan.runs)
    with progress_bar(title, train.rows * plan.passes * plan.runs, transient=True) as advance:
        return [runner.run(spec, plan, criterion, seed, train, test, advance) for seed in seeds]
