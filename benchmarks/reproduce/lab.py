"""Where experiments run: how much to run, the worker processes, and the folder for plots."""

from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from matplotlib.figure import Figure
from rich.progress import Progress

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


def table(header: Iterable[Any], rows: Iterable[Iterable[Any]], *, labels: int = 1) -> str:
    """In Markdown. All but the first `labels` columns hold numbers."""
    header = list(header)
    rule = ["---"] * labels + ["--:"] * (len(header) - labels)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def section(title: str, *paragraphs: str) -> str:
    return "\n\n".join([f"## {title}", *filter(None, paragraphs)])


def yes_or_no(holds: object) -> str:
    return "yes" if holds else "**no**"
