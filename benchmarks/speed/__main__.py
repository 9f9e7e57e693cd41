"""`make bench`."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from app.worker.precompiling import precompile
from benchmarks.speed import archive, bounds, costs, footprint, kernels, latency, queues, throughput

PARTS: dict[str, Callable[[Path], None]] = {
    "kernels": kernels.measure,
    "requests": throughput.single_requests,
    "batches": throughput.batches,
    "queues": queues.measure,
    "bounds": bounds.measure,
    "latency": latency.one_connection,
    "size": latency.against_size,
    "neighbour": latency.beside_batches,
    "archive": archive.keeping,
    "rebuild": archive.beside_rebuild,
    "footprint": footprint.measure,
    "growth": footprint.growth,
    "costs": costs.measure,
}


def main(parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None) -> None:
    """Measure all parts, or those named. The machine should be idle."""
    if unknown := set(parts or ()) - PARTS.keys():
        raise typer.BadParameter(f"{min(unknown)} is not one of {', '.join(PARTS)}")
    precompile()
    for part in parts or PARTS:
        print(f"\n## {part}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder))


if __name__ == "__main__":
    typer.run(main)
