"""`make reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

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
from benchmarks.reproduce.lab import Plan, by_name, chosen, write_report

EXPERIMENTS = by_name(
    step_sizes, sparsity, stationary, drifting, regret, fast_rates, detectors, choosing
)


def reproduce(plan: Plan, out: Path, only: list[str] | None) -> Path:
    experiments, report = chosen(EXPERIMENTS, only), out / "README.md"
    typer.echo(f"Looking for data in {plan.folder / 'paper'}.{_not_run(plan)}")
    write_report(report, f"# Results\n\n{_preface(plan)}", plan, experiments)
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
    reproduce(Plan.full(folder) if full else Plan(folder), out, only)


if __name__ == "__main__":
    typer.run(main)
