"""`make compare`."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import data
from benchmarks.compare import (
    accuracy,
    calibration,
    costs,
    many_classes,
    payments,
    real_labels,
    sparse,
    streams,
    tables,
    texts,
)
from benchmarks.reproduce.lab import Plan, by_name, chosen, write_report

PARTS = by_name(
    tables, texts, payments, accuracy, sparse, many_classes, calibration, real_labels, costs
)


def _preface(folder: Path) -> str:
    every = [*streams.NAMES, *streams.OTHER_FILES]
    missing = [name for name in every if name not in streams.present(every, folder)]
    return (
        f"# `auto` against the peers\n\nWritten by `make compare`, with River {version('river')}, "
        f"LightGBM {version('lightgbm')}, scikit-learn {version('scikit-learn')} "
        f"and Vowpal Wabbit {version('vowpalwabbit')}."
    ) + (f"\n\nNot run, for want of their files: {', '.join(missing)}." if missing else "")


def main(
    folder: Annotated[
        Path, typer.Option("--data", help="The folder that holds paper/, streams/ and the rest.")
    ] = data.FOLDER,
    out: Annotated[Path, typer.Option(help="Where the report goes.")] = Path("results"),
    only: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(PARTS)}. Repeat it for more.")
    ] = None,
    cache: Annotated[
        Path, typer.Option(help="Where the peers' scores are kept between runs.")
    ] = Path("results/cache"),
    workers: Annotated[
        int | None, typer.Option(min=1, help="Processes. By default, one for each core.")
    ] = None,
) -> None:
    """Run `auto` and its peers on the same streams."""
    parts = chosen(PARTS, only)
    typer.echo(_preface(folder).partition("\n\n")[2])
    write_report(out / "compare.md", _preface(folder), Plan(folder, cache=cache), parts, workers)


if __name__ == "__main__":
    typer.run(main)
