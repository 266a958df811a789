"""viscot bench"""

import json
from pathlib import Path
from typing import Any, get_args

import click

from ...pipelines.datasets import questions, stories
from ...pipelines.types import ImageSource
from ...server.schemas.benchmark import NAMED_ARMS
from ...server.schemas.common import new_id
from ..connection import requested_model
from ..data_folder import gathered
from ..flags import given, server_flags, settings_from
from ..jobs import finished_job
from ..output import errors_as_json, json_flag, note, print_json
from ..places import check_outside, saved_in, unused_folder
from .bench_tables import benchmark_tables, infill_tables, print_tables

_FOR_BOTH = ("limit", "seed", "skip_bad")
_FOR_QUESTIONS = ("arms", "baseline", "judge_prompt", "timed")
_FOR_STORIES = ("per_story", "images", "depth", "downstream")


def _arms(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> Any:
    arms = {}
    for value in values:
        names, has_options, options = value.partition("=")
        if has_options:
            try:
                arms[names.strip()] = json.loads(options)
            except ValueError as error:
                raise click.BadParameter(f"the options of {names} are not JSON: {error}") from error
            continue
        for name in names.lower().replace(",", " ").split():
            if name not in NAMED_ARMS:
                raise click.BadParameter(f"{name!r} is none of {', '.join(NAMED_ARMS)}")
            arms[name] = NAMED_ARMS[name].as_given()
    return arms or None


def _text(context: click.Context, parameter: click.Parameter, path: Path | None) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig") if path else None
    except UnicodeDecodeError as error:
        raise click.BadParameter("the file is not UTF-8 text") from error


@click.command()
@click.argument("data", nargs=-1, required=True)
@json_flag
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the report and every answer. By default a new one, DATA-bench.",
)
@click.option("--image-root", metavar="FOLDER", help="Where the images are, if not with the data.")
@click.option("--limit", type=click.IntRange(min=1), help="The most questions, or hidden steps.")
@click.option("--seed", type=int, help="For random boxes, sampling and intervals.  [default: 0]")
@click.option("--skip-bad", is_flag=True, default=None, help="Go on without unusable rows.")
@click.option(
    "--arm",
    "--arms",
    "--locator",
    "arms",
    multiple=True,
    callback=_arms,
    metavar="NAME[,NAME…]",
    help=f"Of {', '.join(NAMED_ARMS)}; or NAME=JSON, with the options of /v1/answer. Repeatable. "
    "By default, all that the model allows.",
)
@click.option("--baseline", metavar="ARM", help="What gains are measured against.  [default: none]")
@click.option(
    "--judge-prompt",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=_text,
    help="A file with your own, which holds {question}, {truth} and {answer}.",
)
@click.option(
    "--timed/--untimed",
    default=None,
    help="Untimed arms share their caches: much quicker, but without seconds.",
)
@click.option("--infill", is_flag=True, help="DATA is stories or how-tos: benchmark infilling.")
@click.option("--per-story", type=int, help="With --infill: steps to hide in each.  [default: 1]")
@click.option(
    "--images",
    type=click.Choice(get_args(ImageSource), case_sensitive=False),
    help="With --infill: where new images come from.",
)
@click.option("--depth", type=int, help="With --infill: of the downstream texts.  [default: 2]")
@click.option(
    "--downstream/--no-downstream",
    default=None,
    help="With --infill and a judge: also judge the retold stories.",
)
@server_flags("model", "engine", "engine_url", "judge", "judge_url", "writer", "scorer", "data_dir")
def bench(
    data: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    image_root: str | None,
    infill: bool,
    url: str | None,
    **flags: Any,
) -> None:
    """Measure whether zooming pays on labelled DATA: question files, a folder or a zip.

    If it is interrupted, run it again: it goes on where it stopped.
    """
    request = _request(flags, infill)
    if not infill and (model := requested_model(url, flags)):
        request["model"] = model
    maker = request["kind"] if out else new_id("run")  # two runs at once may pick one folder
    out = out or unused_folder(f"{Path(data[0]).resolve().stem}-bench", data)
    check_outside(out, data)
    folder = saved_in(out, maker, data)
    reader, scratch = stories if infill else questions, settings_from(flags).data_dir
    with (
        errors_as_json(as_json),
        gathered(data, image_root, reader, scratch) as place,
        finished_job(url, flags, request, place, image_root, reader) as job,
    ):
        if as_json:
            print_json(job.body)
        else:
            print_tables((infill_tables if infill else benchmark_tables)(job.body["result"]))
        note(f"Wrote {', '.join(map(str, job.download_all(folder)))}")


def _request(flags: dict[str, Any], infill: bool) -> dict[str, Any]:
    """Takes the job's own options out of `flags`, which leaves the settings."""
    request = given(
        {name: flags.pop(name) for name in (*_FOR_BOTH, *_FOR_QUESTIONS, *_FOR_STORIES)}
    )
    if misplaced := request.keys() & (_FOR_QUESTIONS if infill else _FOR_STORIES):
        flag = "--" + min(misplaced).replace("_", "-")
        raise click.UsageError(f"{flag} {'does not go with' if infill else 'needs'} --infill.")
    return request | {"kind": "infill_benchmark" if infill else "benchmark"}
