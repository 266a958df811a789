"""What every command that runs a job does: send the data, follow the job, fetch its files.

    with finished_job(url, flags, {"kind": "benchmark"}, data, image_root, questions) as job:
        job.download_all(out)
        print(job.body["result"])

Until that block has ended well, a receipt in the data folder remembers the job. So the same
command, run again, goes on where it stopped.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import click
import httpx
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from ..pipelines.datasets import inside
from .connection import Connection, ServerError, checked, connect
from .flags import settings_from
from .output import note, warn
from .uploads import Reader, sent, version

_STAGES = {
    "waiting": "Waiting its turn",
    "checking": "Checking the data",
    "loading": "Loading models",
    "working": "Working",
    "finishing": "Writing the results",
    "ended": "Ended",
}


@dataclass(frozen=True)
class Job:
    server: Connection
    body: dict[str, Any]  # as GET /v1/jobs/{id} gives it

    def download(self, filename: str, path: Path) -> None:
        """`path` is replaced only by the whole file."""
        [file] = [file for file in self.body["files"] if file["filename"] == filename]
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        try:
            with (
                self.server.http.stream("GET", f"/v1/files/{file['id']}/content") as response,
                partial.open("wb") as target,
            ):
                target.writelines(checked(response).iter_bytes())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def download_all(self, folder: Path) -> list[Path]:
        names = [file["filename"] for file in self.body["files"]]
        for name in names:
            self.download(name, inside(folder, name))
        return [folder / name for name in names]


@contextmanager
def finished_job(
    url: str | None,
    flags: dict[str, Any],
    request: dict[str, Any],
    data: str | Path,
    image_root: str | Path | None = None,
    reader: Reader | None = None,
) -> Iterator[Job]:
    """Run a job until it has succeeded, or raise the reason why not.

    Without `url` the data is read in place. With it, what exists here is uploaded, and any other
    name is the server's to find. `reader` tells which images a lone data file needs sent along.
    """
    places = {"data": _here(data)} | ({"image_root": _here(image_root)} if image_root else {})
    settings = settings_from(flags)
    models = None if url else [settings.model, settings.engine_url, settings.dialect]
    command = json.dumps([url, models, request, places], sort_keys=True, default=str)
    name = hashlib.sha256(command.encode()).hexdigest()
    receipt = settings.data_dir / "receipts" / name
    data_version = version(places.values())

    with connect(url, flags) as server:
        if not (job := _taken_up(server, receipt, data_version, in_place=not url)):
            receipt.parent.mkdir(parents=True, exist_ok=True)
            with sent(server, places, reader, in_place=not url) as names:
                job = server.request("POST", "/v1/jobs", json=request | names)
                receipt.write_text(f"{job['id']} {data_version}")
        try:
            yield follow(server, job["id"])
        except ServerError as error:
            if error.body["error"]["code"] == "model_changed":
                receipt.unlink(missing_ok=True)
                note("Running this command again starts a new job.")
            elif error.body["error"]["type"] == "server_error":
                note("Finished items are kept. Run the same command to go on.")
            raise
        except (KeyboardInterrupt, httpx.TransportError, click.ClickException):
            fate = "stays with the server" if url else "has stopped"
            note(f"The job {job['id']} {fate}. Run the same command to take it up again.")
            raise
        receipt.unlink(missing_ok=True)


def follow(server: Connection, job_id: str) -> Job:
    """Show a job's progress and warnings on standard error, until it succeeds."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[count]}")
    warnings, body = [], {}
    try:
        with Progress(*columns, console=console, redirect_stdout=False) as bar:
            task = bar.add_task(_STAGES["waiting"], total=None, count="")
            for name, event in server.events("GET", f"/v1/jobs/{job_id}/events"):
                if name == "progress":
                    bar.update(
                        task,
                        description=_STAGES.get(event["stage"], event["stage"]),
                        completed=event["done"],
                        total=event["total"] or None,
                        count=progress_text(event),
                    )
                elif name == "warning":
                    warnings.append(event["message"])
                elif name == "result":
                    body = event
    finally:  # after the bar, which would draw over them
        for message in warnings:
            warn(message)
    if body["status"] != "succeeded":
        raise click.ClickException(f"The job {job_id} was cancelled.")
    return Job(server, body)


def progress_text(progress: dict[str, Any]) -> str:
    text = f"{progress['done']:,}/{progress['total']:,}" if progress["total"] else ""
    if progress["seconds_left"]:
        text += f", {timedelta(seconds=round(progress['seconds_left']))} left"
    return text


def _here(place: str | Path) -> str | Path:
    """A path if there is such a file or folder, and otherwise a name for the server."""
    path = Path(place).expanduser()
    return path.resolve() if path.exists() else str(place)


def _taken_up(
    server: Connection, receipt: Path, data_version: str, in_place: bool
) -> dict[str, Any] | None:
    """The job that an earlier run of this command left, set going again."""
    job_id, _, old_version = (receipt.read_text() if receipt.exists() else "").partition(" ")
    if not job_id or (reply := server.http.get(f"/v1/jobs/{job_id}")).status_code == 404:
        return None
    job = checked(reply).json()
    # A job that reads in place sees for itself which items have changed; an upload can't.
    if old_version != data_version and (job["status"] == "succeeded" or not in_place):
        return None
    note(f"Going on with {job_id}, which has {job['progress']['done']:,} items done.")
    return server.request("POST", f"/v1/jobs/{job_id}/resume")
