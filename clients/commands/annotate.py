"""viscot annotate"""

import tempfile
from pathlib import Path
from typing import Any

import click

from ...pipelines.datasets import drafts, inside, unpack
from ...pipelines.training.annotation import ARCHIVE
from ..data_folder import gathered
from ..flags import given, server_flags, settings_from
from ..jobs import Job, finished_job
from ..output import errors_as_json, json_flag, note, print_json
from ..places import check_outside, check_writable, unused_folder

_FIELDS = ("questions_per_image", "reasoning", "replace_boxes", "copy_images", "skip_bad")
_AGREEMENTS = {
    "agreement": "the data's own boxes",
    "agreement_without_tall_boxes": "those under a quarter of their image's height",
}


@click.command()
@click.argument("data", nargs=-1, required=True)
@json_flag
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new or empty folder for the rows and their images. By default DATA-annotated.",
)
@click.option("--image-root", metavar="FOLDER", help="Where the images are, if not with the data.")
@click.option("--questions-per-image", type=int, help="Where a row has none.  [default: 3]")
@click.option(
    "--reasoning/--no-reasoning",
    default=None,
    help="Write reasoning steps where there is a scene graph.  [default: reasoning]",
)
@click.option("--replace-boxes", is_flag=True, default=None, help="Don't keep the data's own.")
@click.option(
    "--copy-images/--no-copy-images",
    default=None,
    help="Without copies, later commands need --image-root.  [default: copy-images]",
)
@click.option("--skip-bad", is_flag=True, default=None, help="Go on without unusable rows.")
@server_flags("writer", "writer_url", "data_dir")
def annotate(
    data: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    image_root: str | None,
    url: str | None,
    **flags: Any,
) -> None:
    """Make training data of DATA: files of questions, captions or scene graphs, or bare images.

    If it is interrupted, run it again: it goes on where it stopped.
    """
    request = given({name: flags.pop(name) for name in _FIELDS}) | {"kind": "annotate"}
    out = out or unused_folder(f"{Path(data[0]).resolve().stem}-annotated", data)
    check_outside(out, data)
    check_writable(out)
    if _holds_files(out):  # the copies must not replace anyone's images
        raise click.BadParameter(f"{out} is not empty", param_hint="--out")
    with (
        errors_as_json(as_json),
        gathered(data, image_root, drafts, settings_from(flags).data_dir) as place,
        finished_job(url, flags, request, place, image_root, drafts) as job,
    ):
        if _holds_files(out):  # it has been filled meanwhile
            out = unused_folder(str(out.resolve()))
        _save(job, out)
        if as_json:
            print_json(job.body)
        else:
            _print_summary(job.body["result"])
        note(f"Wrote {out}")


def _holds_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _save(job: Job, out: Path) -> None:
    """If this is interrupted, `out` is left empty for the next try."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as partial:
        folder = Path(partial)
        paths = [job.download(f.filename, inside(folder, f.filename)) for f in job.files]
        if (archive := inside(folder, ARCHIVE)) in paths:
            size = archive.stat().st_size  # nothing in it is compressed
            unpack(archive, folder, max_bytes=size, max_files=size)
            archive.unlink()
        for path in folder.iterdir():
            path.rename(out / path.name)


def _print_summary(result: dict[str, Any]) -> None:
    click.echo(
        f"Kept: {result['kept']:,} (questions written: {result['written']:,}; "
        f"with reasoning steps: {result['with_thought']:,})"
    )
    for reason, count in result["dropped"].items():
        click.echo(f"Dropped, {reason}: {count:,}")
    for name, boxes in _AGREEMENTS.items():
        if shares := result[name]:
            click.echo(
                f"Against {boxes} ({shares['n']:,}): found {shares['found']:.1%}, "
                f"overlapping {shares['overlap']:.1%}, IoU of 0.5 or more {shares['iou_50']:.1%}"
            )
