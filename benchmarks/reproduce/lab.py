"""Where experiments run: how much to run, the worker processes, and the folder for plots."""

import multiprocessing
import time
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import typer
from matplotlib.figure import Figure
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from app.worker.precompiling import precompile
from benchmarks import data
from benchmarks.published import STATIONARY

Job = TypeVar("Job", bound=tuple[Hashable, ...])
Result = TypeVar("Result")


@dataclass(frozen=True)
class Plan:
    """The defaults are the smaller grid."""

    folder: Path = data.FOLDER
    seeds: int = 10
    table_iii_settings: int = 9  # for each method with one parameter
    figure_3_seeds: int = 3
    figure_3_passes: int = 100  # at most
    minor_seeds: int = 3  # for regret, excess risk, and every learner side by side
    epochs: int = 16  # the poster's problem has 2¹⁶ − 1 rounds
    bit_streams: int = 1000
    cache: Path | None = None  # where the comparison keeps its peers' scores

    @classmethod
    def full(cls, folder: Path) -> "Plan":
        most_passes = max(paper.passes for paper in STATIONARY.values())
        return cls(
            folder,
            table_iii_settings=62,
            figure_3_seeds=10,
            figure_3_passes=most_passes,
            minor_seeds=10,
        )

    @property
    def stationary_sets(self) -> list[str]:
        return [name for name in STATIONARY if data.has_stationary_set(name, self.folder)]

    @property
    def has_news(self) -> bool:
        return data.paper_file("20ng", self.folder).exists()


@dataclass
class Lab:
    plan: Plan
    out: Path
    workers: Executor
    progress: Progress

    def run(
        self, title: str, work: Callable[..., Result], jobs: Iterable[Job]
    ) -> dict[Job, Result]:
        """`work(plan, *job)` for each job, in parallel."""
        futures = {job: self.workers.submit(work, self.plan, *job) for job in jobs}
        bar = self.progress.add_task(title, total=len(futures))
        for future in as_completed(futures.values()):
            future.result()
            self.progress.advance(bar)
        if not self.progress.console.is_terminal:  # where the bars show only at the end
            self.progress.print(f"{title}: done")
        return {job: future.result() for job, future in futures.items()}

    def plot(self, name: str, caption: str, figure: Figure) -> str:
        """Save it, and return the Markdown that shows it."""
        figure.savefig(self.out / f"{name}.png", dpi=90, metadata={"Software": None})
        return f"![{caption}]({name}.png)"


Experiment: TypeAlias = Callable[[Lab], str]  # returns its part of the report


def by_name(*modules: ModuleType) -> dict[str, Experiment]:
    return {module.__name__.rpartition(".")[2]: module.report for module in modules}


def chosen(experiments: dict[str, Experiment], only: list[str] | None) -> list[Experiment]:
    if unknown := set(only or []) - experiments.keys():
        raise typer.BadParameter(f"{min(unknown)!r} is none of {', '.join(experiments)}")
    return [experiments[name] for name in only or experiments]


def write_report(
    report: Path,
    preface: str,
    plan: Plan,
    experiments: list[Experiment],
    processes: int | None = None,
) -> None:
    """It is saved after each experiment, and its plots go beside it."""
    parts, started = [preface], time.monotonic()
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
    workers = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    try:
        report.parent.mkdir(parents=True, exist_ok=True)
        with Progress(*columns) as progress:
            precompile(everything=True)  # once, and not in each worker
            for experiment in experiments:
                parts.append(experiment(Lab(plan, report.parent, workers, progress)))
                report.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
    except (data.BadData, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
    finally:
        workers.shutdown(cancel_futures=True)
    typer.echo(f"Wrote {report} in {(time.monotonic() - started) / 60:.1f} minutes.")


def table(header: Iterable[Any], rows: Iterable[Iterable[Any]], *, labels: int = 1) -> str:
    """In Markdown. All but the first `labels` columns hold numbers."""
    header = list(header)
    rule = ["---"] * labels + ["--:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def section(title: str, *paragraphs: str) -> str:
    return "\n\n".join([f"## {title}", *filter(None, paragraphs)])


def yes_or_no(holds: object) -> str:
    return "yes" if holds else "**no**"
