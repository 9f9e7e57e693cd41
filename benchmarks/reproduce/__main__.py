"""`make reproduce`."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from app.models.warm_up import warm_up
from benchmarks import data
from benchmarks.published import STATIONARY
from benchmarks.reproduce import (
    choosing,
    detectors,
    drifting,
    fast_rates,
    regret,
    sparsity,
    stationary,
    step_sizes,
)
from benchmarks.reproduce.lab import Lab, Plan

EXPERIMENTS = {
    module.__name__.rpartition(".")[2]: module.report
    for module in (
        step_sizes,
        sparsity,
        stationary,
        drifting,
        regret,
        fast_rates,
        detectors,
        choosing,
    )
}


def reproduce(plan: Plan, out: Path, experiments: list[str]) -> Path:
    """Write the report and its plots. It is saved after each experiment."""
    out.mkdir(parents=True, exist_ok=True)
    report, parts = out / "README.md", ["# Results", _preface(plan)]
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn()
    workers = ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))
    try:
        with Progress(*columns) as progress:
            warm_up(everything=True)  # once, and not in each worker
            for name in experiments:
                parts.append(EXPERIMENTS[name](Lab(plan, out, workers, progress)))
                report.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
    finally:
        workers.shutdown(cancel_futures=True)
    return report


def _preface(plan: Plan) -> str:
    grid = "full" if plan == Plan.full(plan.folder) else "smaller"
    return (
        f"Written by `make reproduce`, on the {grid} grid. A figure is a mean, with the standard "
        f"deviation in brackets, of the seeds 0 to {plan.seeds - 1} unless it says otherwise. The "
        f"paper is Zhai, Koriche, Wang and Gao 2019.{_not_run(plan)}"
    )


def _not_run(plan: Plan) -> str:
    missing = [name for name in STATIONARY if name not in plan.stationary_sets]
    if not plan.has_news:
        missing.append("the streams of Table II, which need 20ng")
    return f"\n\nNot run, for want of their files: {', '.join(missing)}." if missing else ""


def main(
    folder: Annotated[
        Path, typer.Option("--data", help="The folder whose paper/ holds the data sets.")
    ] = data.FOLDER,
    out: Annotated[Path, typer.Option(help="Where the report and the plots go.")] = Path("results"),
    full: Annotated[bool, typer.Option("--full", help="The paper's whole grid. Hours.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(EXPERIMENTS)}. Repeat it for more.")
    ] = None,
) -> None:
    """Run the experiments of both papers, and write our figures beside theirs."""
    if unknown := set(only or []) - EXPERIMENTS.keys():
        raise typer.BadParameter(f"{min(unknown)!r} is none of {', '.join(EXPERIMENTS)}")
    plan, started = Plan.full(folder) if full else Plan(folder), time.monotonic()
    typer.echo(f"Looking for data in {folder / 'paper'}.{_not_run(plan)}")
    try:
        report = reproduce(plan, out, only or list(EXPERIMENTS))
    except (data.BadData, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
    typer.echo(f"Wrote {report} in {(time.monotonic() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    typer.run(main)
