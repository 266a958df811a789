"""viscot-server and its peers in turn, on the same model, images and token counts.

    python -m benchmarks.peers questions.jsonl
    python -m benchmarks.peers questions.jsonl --llama llama-server model.gguf mmproj.gguf

The questions need boxes, and two or more on an image. The model is the machine's default, or that
which VISCOT_MODEL names. `vllm serve` takes part if it is installed. On a CPU our vision
tower is in int8, unless VISCOT_INT8=0, and transformers' in float32. Linux only.

llama.cpp enlarges every image for SmolVLM to 17 tiles, unless its projector is told not to:

    gguf-set-metadata mmproj.gguf clip.vision.preproc_image_size 512
"""

import gc
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import click
import torch

from viscot.clients import Client
from viscot.models.checkpoints import fetch
from viscot.models.conversion import converted, is_original_llava
from viscot.models.families import family_of

from ..measured import Server, server
from .ours import Ours
from .plain import Plain
from .servers import has_vllm, llama_cpp, vllm_serve
from .workload import Model, Task, Timing, Way, images_in, median, pairs_in, timed, variant

CALLERS = 8
BASELINE = "transformers, two calls"
File = click.Path(exists=True, dir_okay=False, path_type=Path)


@dataclass
class Table:
    pairs: Sequence[tuple[Task, Task]]
    rows: dict[str, tuple[Timing, Timing | None]] = field(default_factory=dict)

    def measure(self, name: str, way: Way, *, twice: bool = True, warm_up: bool = False) -> None:
        """Each way gets its own copies of the images, so that every cache is cold for them."""
        click.echo(f"{name}…", err=True)
        mark, first, second = 2 * len(self.rows), [], []
        if warm_up:
            way(variant(self.pairs[0][0], mark + 1))
        for one, other in self.pairs:
            first.append(timed(way, one := variant(one, mark)))
            if twice:
                second.append(timed(way, replace(other, file=one.file)))
        self.rows[name] = median(first), median(second) if twice else None

    def print(self) -> None:
        base = self.rows[BASELINE][0].seconds
        click.echo(
            "| Way | Tiles | Seconds | A tile | Speed | Second question: seconds | Speed |\n"
            "|---|---|---|---|---|---|---|"
        )
        for name, (first, second) in self.rows.items():
            again = f"{second.seconds:.2f} | {base / second.seconds:.2f}×" if second else "– | –"
            click.echo(
                f"| {name} | {first.tiles:.1f} | {first.seconds:.2f} | "
                f"{first.seconds / first.tiles:.2f} | {base / first.seconds:.2f}× | {again} |"
            )


@contextmanager
def our_server(task: Task, scratch: Path) -> Iterator[tuple[Server, Ours, Model]]:
    """The peers' settings are read off our own replies, so that they can't drift from ours."""
    with server("--data-dir", str(scratch), real=True) as running, Client(running.url) as client:
        task = variant(task, 127)
        look = client.answer(task.file, task.question, locator="none", max_tokens=1)
        x0, y0, x1, y1 = client.sample(task.file, [0, 0, 1, 1]).region
        checkpoint = fetch(look.model)
        if is_original_llava(checkpoint.config):
            checkpoint = converted(checkpoint, scratch / "converted")  # the server has done it
        family, least = family_of(checkpoint.config), max(x1 - x0, y1 - y0)
        model = Model(checkpoint.folder, family, least, look.usage.image_tokens)
        yield running, Ours(client, model), model


def crowd(images: Sequence[Sequence[Task]], scratch: Path) -> str:
    """One caller and then many, with the same questions. The last image is for warming up.

    Each gets a new server. Other pixels would not do, since a prompt of text alone is cached too.
    """
    *images, last = images
    rates = []
    for callers in (1, CALLERS):
        with our_server(last[0], scratch) as (running, ours, _):
            ours.questions_a_second([last], 1)
            rates.append(ours.questions_a_second(images, callers))
            peak = running.megabytes(peak=True)
    one, many = rates
    speeds = f"{one:.3f} alone, {many:.3f} by {len(images)} callers, {many / one:.2f}×"
    return f"{speeds}, in {peak:,.0f} MB of the host's memory"


@click.command(help=__doc__)
@click.argument("data", type=File)
@click.option("--images", default=3, show_default=True, help="How many to take the median of.")
@click.option("--llama", type=(File, File, File), help="llama-server, its model and its projector.")
@click.option("--vllm/--no-vllm", default=True, help="Whether to run `vllm serve`.")
def main(data: Path, images: int, llama: tuple[Path, Path, Path] | None, vllm: bool) -> None:
    if len(pairs := list(islice(pairs_in(data), images))) < images:
        raise click.UsageError(f"Only {len(pairs)} images have two questions with boxes apart.")
    crowded = list(islice(images_in(data), CALLERS + 1))
    table, on_cpu = Table(pairs), not torch.cuda.is_available()
    with tempfile.TemporaryDirectory() as scratch:
        with our_server(pairs[0][0], Path(scratch)) as (_, ours, model):
            table.measure("viscot, two calls", ours.two_calls, warm_up=True)
            table.measure("viscot, one request with the box", ours.one_request)
            if can_tile := model.family.fit != "pad":
                table.measure("viscot, the model's own tiling", ours.tiled, twice=False)
        every, first = (crowd([t[:most] for t in crowded], Path(scratch)) for most in (None, 1))
        plain = Plain(model)
        table.measure(BASELINE, plain.two_calls, twice=False, warm_up=True)
        if can_tile:
            table.measure("transformers, the model's own tiling", plain.tiled, twice=False)
        del plain
        gc.collect()
        torch.cuda.empty_cache()
        if llama:
            with llama_cpp(*llama, model) as loop:
                table.measure("llama.cpp's server, two calls", loop.two_calls, warm_up=True)
        if vllm and has_vllm(on_cpu=on_cpu):
            with vllm_serve(model, on_cpu=on_cpu) as loop:
                name = "`vllm serve` on the tests' CPU kernels" if on_cpu else "`vllm serve`"
                table.measure(f"{name}, two calls", loop.two_calls, warm_up=True)
    device = f"{len(os.sched_getaffinity(0))} cores" if on_cpu else torch.cuda.get_device_name()
    click.echo(f"On {device}; medians over {images} images.\n")
    table.print()
    click.echo(f"\nQuestions a second, with all of each image's questions: {every}.")
    click.echo(f"With its first alone: {first}.")


main()
