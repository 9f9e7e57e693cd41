"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from app.cli.output import messages


@contextmanager
def progress_bar(
    title: str, total: int | None, *, transient: bool = False
) -> Iterator[Callable[[int], None]]:
    """Show a progress bar, and yield the function that advances it."""
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True)
    with Progress(
        title,
        *columns,
        console=messages,
        transient=transient,
        redirect_stdout=False,  # which may be carrying predictions
        disable=transient and not messages.is_terminal,
    ) as progress:
        yield partial(progress.advance, progress.add_task(title, total=total))
