"""viscot jobs"""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import click
from rich.console import Console
from rich.table import Column, Table

from ...server.schemas.jobs import JobList
from ..api.job import Job
from ..api.progress import progress_text
from ..connection import Connection, server_flags
from ..flags import FOLDER, json_flag
from ..jobs import check_rows, follow
from ..output import note, print_json, printable, warn
from ..places import check_writable, saved_in

_OUT = click.option("--out", type=FOLDER, help="A folder for its files.")


@click.group(invoke_without_command=True)
@json_flag
@server_flags("data_dir")
def jobs(server: Connection) -> None:
    """List the jobs, newest first: a server's, or without --url those in the data folder."""
    if click.get_current_context().invoked_subcommand:
        return
    with server.client() as client:
        body = client.request("GET", "/v1/jobs", params={"limit": 1000})
    if server.as_json:
        return print_json(body)
    if not (listed := JobList.model_validate(body)).data:
        return note("There are no jobs.")
    table = Table(Column("Job", min_width=36), "Kind", "Status", "Done", "Submitted", box=None)
    for job in listed.data:
        submitted = f"{datetime.fromtimestamp(job.created_at):%Y-%m-%d %H:%M}"
        table.add_row(job.id, job.kind, job.status, progress_text(job.progress), submitted)
    Console(width=200, markup=False).print(table)
    if listed.has_more:
        note("These are the newest 1,000.")


def _subcommand(command: Callable[..., None]) -> click.Command:
    flagged = json_flag(server_flags("data_dir")(command))
    return jobs.command()(click.argument("job_id", metavar="JOB")(flagged))


@_subcommand
def show(server: Connection, job_id: str) -> None:
    """Print a job's status, and its error or its files."""
    with server.client() as client:
        _print(client.jobs.get(job_id), server)


@_subcommand
@_OUT
def watch(server: Connection, job_id: str, out: Path | None) -> None:
    """Follow a job to its end."""
    with server.client() as client:
        _follow(client.jobs.get(job_id), out, server)


@_subcommand
@_OUT
def resume(server: Connection, job_id: str, out: Path | None) -> None:
    """Let a stopped job go on, and follow it. Without --url, it runs here."""
    with server.client() as client:
        _follow(client.jobs.get(job_id).resume(), out, server)


@_subcommand
@_OUT
def download(server: Connection, job_id: str, out: Path | None) -> None:
    """Save the files of a job that has succeeded, by default in this folder."""
    with server.client() as client:
        job = client.jobs.get(job_id)
        _save(job, out)
        if server.as_json:
            print_json(job.body)
    check_rows(job)


@_subcommand
def cancel(server: Connection, job_id: str) -> None:
    """Stop a job, and keep its finished items."""
    with server.client() as client:
        _print(client.jobs.get(job_id).cancel(), server)


@_subcommand
def delete(server: Connection, job_id: str) -> None:
    """Stop a job, and remove it with its results."""
    with server.client() as client:
        deleted = client.jobs.get(job_id).delete()
    if server.as_json:
        return print_json(deleted.model_dump())
    note(f"Deleted {job_id}.")


def _follow(job: Job, out: Path | None, server: Connection) -> None:
    if out:
        check_writable(out)
    follow(job)
    if out:
        _save(job, out)
    _print(job.model_copy(update={"warnings": []}), server)  # they have been shown
    check_rows(job)


def _save(job: Job, out: Path | None) -> None:
    """In a folder that nobody named, one job's files don't replace another's."""
    folder = saved_in(out or Path(), job.kind if out else job.id, [job.request["data"]])
    for path in job.download_all(folder):
        note(f"Wrote {path}.")


def _print(job: Job, server: Connection) -> None:
    if server.as_json:
        return print_json(job.body)
    lines = [f"{job.id}  {job.kind}  {job.status}  {progress_text(job.progress)}"]
    lines += [job.error.message] if job.error else []
    lines += [f"{file.filename}  {file.bytes:,} bytes" for file in job.files]
    click.echo(printable("\n".join(lines)))
    for warning in job.warnings:
        warn(warning.message)
