"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from ...server.schemas.common import ProgressBody
from ...server.schemas.jobs import JobProgress, Metric

_STAGES = {
    "waiting": "Waiting its turn",
    "checking": "Checking the data",
    "loading": "Loading models",
    "working": "Working",
    "finishing": "Writing the results",
    "ended": "Ended",
}


@contextmanager
def job_bar(shown: bool) -> Iterator[Callable[[object], None]]:
    """Shows the events that it is given: a job's stage and count, and its latest loss."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count]}", markup=False),
        TextColumn("{task.fields[loss]}", markup=False),
        console=Console(stderr=True, quiet=not shown),
        disable=not shown,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(_STAGES["waiting"], total=None, count="", loss="")

    def show(event: object) -> None:
        if isinstance(event, JobProgress):
            stage, total = _STAGES.get(event.stage, event.stage), event.total or None
            count = progress_text(event)
            bar.update(task, description=stage, completed=event.done, total=total, count=count)
        elif isinstance(event, Metric) and event.loss is not None:
            bar.update(task, loss=f"loss {event.loss:.4g}")

    with bar:
        yield show


@contextmanager
def search_bar() -> Iterator[Callable[[object], None]]:
    """On a terminal, shows the `progress` events that it is given, until another kind comes."""
    console = Console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("")

    def show(event: object) -> None:
        if isinstance(event, ProgressBody) and console.is_terminal:
            stage = event.stage.capitalize()
            bar.update(task, description=stage, completed=event.done, total=event.total)
            bar.start()
        else:
            bar.live.stop()

    try:
        yield show
    finally:
        bar.live.stop()


def progress_text(progress: JobProgress) -> str:
    text = f"{progress.done:,}/{progress.total:,}" if progress.total else ""
    if progress.seconds_left:
        text += f", {timedelta(seconds=round(progress.seconds_left))} left"
    return text
