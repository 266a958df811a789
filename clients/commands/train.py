"""viscot train"""

from pathlib import Path
from typing import Any

import click

from ...pipelines.datasets import questions
from ...server.schemas.train import TrainRequest
from ..connection import requested_model
from ..data_folder import gathered
from ..flags import given, server_flags, settings_from
from ..jobs import finished_job
from ..output import errors_as_json, json_flag, note, print_json, printable

_OWN = TrainRequest.model_fields.keys() - {"kind", "data", "image_root", "model"}


def _option(name: str, kind: Any, **options: Any) -> Any:
    """For a field of the request, with that field's own description."""
    about = " ".join((TrainRequest.model_fields[name].description or "").split())
    options.setdefault("help", about)
    return click.option("--" + name.replace("_", "-"), type=kind, **options)


@click.command()
@click.argument("data", nargs=-1, required=True)
@json_flag
@_option("name", str)
@click.option("--image-root", metavar="FOLDER", help="Where the images are, if not with the data.")
@click.option("--skip-bad/--no-skip-bad", default=None, help="Go on without unusable rows.")
@_option("preset", click.Choice(["paper"], case_sensitive=False))
@_option("method", click.Choice(["lora", "full"], case_sensitive=False))
@_option("epochs", float)
@_option("learning_rate", float)
@_option("batch_size", int)
@_option("lora_rank", int)
@_option("lora_layers", int)
@_option("limit", int)
@_option("held_out", int)
@_option("captions", str, metavar="FILE", help="For stage 1, which trains the projector alone.")
@_option("caption_epochs", float)
@_option("caption_learning_rate", float)
@_option("language_model", str, metavar="MODEL")
@_option("vision_tower", str, metavar="MODEL")
@_option("checkpoint_steps", int)
@_option("seed", int)
@server_flags("model", "engine", "device", "data_dir", "train_processes")
def train(
    data: tuple[str, ...], as_json: bool, image_root: str | None, url: str | None, **flags: Any
) -> None:
    """Fine-tune the model on labelled DATA: question files, a folder or a zip.

    Prints the new model's name. If it is interrupted, run it again: it goes on from its last
    checkpoint.
    """
    request = given({name: flags.pop(name) for name in _OWN}) | {"kind": "train"}
    if model := requested_model(url, flags):
        request["model"] = model
    if (captions := Path(request.get("captions", "")).expanduser()).is_file():
        request["captions"] = captions.resolve().name
        if all(Path(name).expanduser().is_file() for name in data):  # a folder holds it already
            data = (*data, str(captions))
    with (
        errors_as_json(as_json),
        gathered(data, image_root, questions, settings_from(flags).data_dir) as place,
        finished_job(url, flags, request, place, image_root, questions) as job,
    ):
        if as_json:
            return print_json(job.body)
        _describe(job.body["result"]["held_out"])
        click.echo(printable(job.body["result"]["model"]))


def _describe(held_out: dict[str, Any] | None) -> None:
    if not held_out:
        return
    note(f"On {held_out['questions']:,} held-out questions:")
    for name, scores in held_out["boxes"].items():
        note(
            f"  {name:<14} hit rate {scores['hit_rate']:.2f}   box accuracy "
            f"{scores['box_accuracy']:.2f}   variety {scores['variety']:.2f}"
        )
    anls = "" if held_out["anls"] is None else f", with an ANLS of {held_out['anls']:.2f}"
    note(f"The locator `auto` is now `{held_out['locator']}`{anls}.")
