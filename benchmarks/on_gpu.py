"""The embedded engine and LoRA on one GPU, with full-size models of random weights.

    python benchmarks/on_gpu.py smolvlm-500m llava-7b

Only SmolVLM's config and tokenizer are downloaded, and both models use that tokenizer. The weights
go to the temporary folder, and take 15 GB. They say nothing of accuracy, so every pass is made to
write 12 tokens. Each question is about a new image. No page is read, and there is no HTTP.
"""

import asyncio
import gc
import statistics
import tempfile
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
import transformers as hf
from PIL import Image

from viscot.models import conversion
from viscot.models.engine import Completion, Decoding, Delta, Engine, Message, Picture
from viscot.models.engines import DEFAULT_MODELS, EngineSpec, load_engine
from viscot.models.families import Family
from viscot.models.training.corpus import Sample, writing
from viscot.models.training.launch import trained
from viscot.models.training.plan import Plan, Stepped
from viscot.pipelines.events import result_of
from viscot.pipelines.training.recipe import ON_GPU
from viscot.pipelines.visual_cot import Answer, Options, VisionModel, ask

TOKENS, PAGE, QUESTION = 12, (1240, 1754), "What is the total?"  # A4 at 150 dpi
ONE_LOOK = Options(locator="none")
ZOOM = Options(locator="attention", max_zooms=1, ground=False)
TILED = Options(locator="none", detail="high")
STEPS, WARM_STEPS = 10, 2
GB = 10**9


def write_model(name: str, tokenizer_of: str, folder: Path, device: str) -> None:
    config = hf.AutoConfig.from_pretrained(tokenizer_of)
    processor = hf.AutoProcessor.from_pretrained(tokenizer_of)
    if name == "llava-7b":  # transformers' defaults are LLaVA-1.5-7B's shape, which is VisCoT's
        config = hf.LlavaConfig(
            text_config={"vocab_size": len(processor.tokenizer), "max_position_embeddings": 4096},
            image_token_index=config.image_token_id,
        )
        processor = hf.LlavaProcessor(
            hf.LlavaImageProcessor(do_pad=True, size={"shortest_edge": 336}, crop_size=336),
            processor.tokenizer,
            chat_template=Path(conversion.__file__).with_name("vicuna_v1.jinja").read_text("utf-8"),
            patch_size=14,
            num_additional_image_tokens=1,
            vision_feature_select_strategy="default",
        )
    torch.manual_seed(0)
    with torch.device(device):
        model = hf.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)


def pages() -> Iterator[Image.Image]:
    for seed in count():
        blocks = np.random.default_rng(seed).integers(0, 256, (64, 48, 3), dtype=np.uint8)
        yield Image.fromarray(blocks).resize(PAGE, Image.Resampling.NEAREST)


class Dictated:
    """An engine whose every reply has the same length."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def generate(
        self, messages: Sequence[Message], decoding: Decoding
    ) -> AsyncGenerator[Delta | Completion]:
        decoding = replace(decoding, max_tokens=TOKENS, regex="[0-9]{999}", stop=())
        return self._engine.generate(messages, decoding)


async def asked(
    model: VisionModel, images: Sequence[Image.Image], options: Options, callers: int
) -> str:
    """The cells of a row of the table."""
    waiting, seconds, tokens = iter(images), list[float](), list[int]()

    async def call() -> None:
        for image in waiting:
            start = time.perf_counter()
            answer = await result_of(ask(model, image, QUESTION, options), Answer)
            seconds.append(time.perf_counter() - start)
            tokens.append(answer.usage.image_tokens)

    torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    await asyncio.gather(*(call() for _ in range(callers)))
    rate, peak = len(images) / (time.perf_counter() - start), torch.cuda.max_memory_allocated()
    cells = f"{statistics.mean(tokens):.0f} | {statistics.median(seconds):.2f} | {rate:.1f}"
    return f"{callers} | {cells} | {peak / GB:.1f}"


async def answer(name: str, engine: Engine) -> None:
    model, images = VisionModel.of(Dictated(engine)), pages()
    ways = [("One look", ONE_LOOK, 1), *(("Zoom", ZOOM, callers) for callers in (1, 8, 32))]
    if engine.family.native_tiles:
        ways += [("Tiling", TILED, callers) for callers in (1, 32)]
    for way, options, callers in ways:
        await asked(model, list(islice(images, 2)), options, 2)
        cells = await asked(model, list(islice(images, max(3 * callers, 12))), options, callers)
        click.echo(f"| {name} | {way} | {cells} |")


async def train(name: str, start: Path, family: Family, folder: Path) -> None:
    """The GPU's default recipe, on samples of a page, a box, a crop and an answer."""
    schedule, box = ON_GPU.stage_2, "[0.100, 0.200, 0.300, 0.400]"
    with writing(folder / "samples.jsonl", family) as corpus:
        for page in islice(pages(), STEPS * schedule.batch_size):
            turns = [Message.user(Picture(page), QUESTION), Message.assistant(box)]
            turns += [Message.user(Picture(page.crop((0, 0, 512, 512)))), Message.assistant("9.00")]
            corpus.add(Sample("", turns))
    plan = Plan(
        folder=folder / "lora",
        start=start,
        samples=folder / "samples.jsonl",
        tuned="lora",
        steps=STEPS,
        batch_size=schedule.batch_size,
        learning_rate=schedule.learning_rate,
        checkpoint_steps=STEPS,
        on_cpu=False,
    )
    free, elapsed = [torch.cuda.mem_get_info()[0]], dict[int, float]()
    async for event in trained(plan):
        if isinstance(event, Stepped):
            elapsed[event.step] = event.seconds_per_sample * plan.batch_size * event.step
            free.append(torch.cuda.mem_get_info()[0])
    rate = (STEPS - WARM_STEPS) / (elapsed[STEPS] - elapsed[WARM_STEPS])
    held = (free[0] - min(free)) / GB
    click.echo(f"\n{name}, LoRA: {rate:.2f} steps of {plan.batch_size} a second, in {held:.1f} GB")


def free_the_card() -> None:
    gc.collect()
    torch.cuda.empty_cache()


@click.command(help=__doc__)
@click.argument("names", nargs=-1, required=True, type=click.Choice(["smolvlm-500m", "llava-7b"]))
@click.option("--smolvlm", default=DEFAULT_MODELS["transformers"], help="A hub name or a folder.")
def main(names: tuple[str, ...], smolvlm: str) -> None:
    if not torch.cuda.is_available():
        raise click.ClickException("There is no NVIDIA GPU.")
    versions = f"torch {torch.__version__}, transformers {hf.__version__}"
    click.echo(f"{torch.cuda.get_device_name()}, {versions}")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            write_model(name, smolvlm, folder := Path(scratch, "model"), "cuda")
            free_the_card()
            engine = load_engine(EngineSpec(Path(scratch), str(folder), "transformers", "cuda"))
            click.echo("\n| Model | Way | Callers | Image tokens | Seconds | A second | Peak GB |")
            asyncio.run(answer(name, engine))
            asyncio.run(engine.close())
            family = engine.family
            del engine
            free_the_card()
            asyncio.run(train(name, folder, family, Path(scratch)))


if __name__ == "__main__":
    main()
