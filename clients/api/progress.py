"""Progress bars, on standard error."""

from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from ...server.schemas.jobs import JobProgress, Metric

_STAGES = {
    "waiting": "Waiting its turn",
    "checking": "Checking the data",
    "loading": "Loading models",
    "working": "Working",
    "finishing": "Writing the results",
    "ended": "Ended",
}


class JobBar:
    """A job's stage and count, and the latest loss of one that learns."""

    def __init__(self, shown: bool) -> None:
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[count]}", markup=False),
            TextColumn("{task.fields[loss]}", markup=False),
            console=Console(stderr=True, quiet=not shown),
            disable=not shown,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task(_STAGES["waiting"], total=None, count="", loss="")

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def show(self, event: object) -> None:
        if isinstance(event, JobProgress):
            self._bar.update(
                self._task,
                description=_STAGES.get(event.stage, event.stage),
                completed=event.done,
                total=event.total or None,
                count=progress_text(event),
            )
        elif isinstance(event, Metric) and event.loss is not None:
            self._bar.update(self._task, loss=f"loss {event.loss:.4g}")


def progress_text(progress: JobProgress) -> str:
    text = f"{progress.done:,}/{progress.total:,}" if progress.total else ""
    if progress.seconds_left:
        text += f", {timedelta(seconds=round(progress.seconds_left))} left"
    return text
