"""Where a question's time goes on the embedded engine, with the default options.

    python benchmarks/time_spent.py questions.jsonl
    python benchmarks/time_spent.py questions.jsonl --no-int8

It runs in this process, so HTTP is left out: large_images.py has that. On a GPU, whose work is
queued, a stage's time may show up in the next.
"""

import asyncio
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import click

from viscot.models.engines import EngineSpec, load_engine
from viscot.models.engines.embedded import EmbeddedEngine
from viscot.models.ocr import PaddleOcr
from viscot.pipelines.datasets import Question, questions, sound
from viscot.pipelines.events import result_of
from viscot.pipelines.pages.decoder import read_page
from viscot.pipelines.pages.readers import Reader
from viscot.pipelines.visual_cot import Aids, Answer, Options, VisionModel, ask

OCR = "OCR"
TOWER, PROCESSOR = "The vision tower", "The model's processor"
PROMPTS, TOKENS = "Reading prompts", "Steps that only write tokens"
REST = "All else: the file, resizing, ranking and cutting"


class Clock:
    """Seconds and calls by stage. A stage's seconds leave out those of the stages inside it."""

    def __init__(self, engine: EmbeddedEngine, ocr: PaddleOcr) -> None:
        self.seconds, self.calls = Counter[str](), Counter[str]()
        self._watch(ocr, "_read", OCR)
        self._watch(engine.model.base_model, "get_image_features", TOWER)
        self._watch(engine.network.vision, "_run_tower", PROCESSOR)
        self._watch(engine.network, "prefill", PROMPTS)
        decode = engine.network.decode
        reading, writing = self._timed(decode, PROMPTS), self._timed(decode, TOKENS)
        engine.network.decode = lambda requests, drafts: (
            reading if any(each.is_reading for each in requests) else writing
        )(requests, drafts)

    def now(self) -> float:
        """It stands still for as long as a stage was counted."""
        return time.perf_counter() - self.seconds.total()

    def _watch(self, owner: object, method: str, stage: str) -> None:
        setattr(owner, method, self._timed(getattr(owner, method), stage))

    def _timed(self, work: Callable[..., Any], stage: str) -> Callable[..., Any]:
        def timed(*arguments: Any, **options: Any) -> Any:
            start = self.now()
            result = work(*arguments, **options)
            self.seconds.update({stage: self.now() - start})
            self.calls[stage] += 1
            return result

        return timed


async def measure(engine: EmbeddedEngine, images: Sequence[list[Question]]) -> None:
    model, ocr = VisionModel.of(engine), PaddleOcr()
    clock, reader = Clock(engine, ocr), Reader(lambda: asyncio.sleep(0, ocr))
    # By kind of question: to warm up, the first on an image, and a later one.
    seconds, calls = ([Counter[str]() for _ in range(3)] for _ in range(2))
    for index, rows in enumerate(images):
        for at, row in enumerate(rows):
            kind = 0 if index == 0 else 2 if at else 1
            clock.seconds, clock.calls = seconds[kind], calls[kind]
            start, page = clock.now(), read_page(row.image, row.page)
            asking = ask(model, page.image, row.text, Options(), Aids([page], reader))
            await result_of(asking, Answer)
            clock.seconds.update({REST: clock.now() - start})
            clock.calls[REST] += 1
    click.echo("| Stage | First question: calls | ms | Later question: calls | ms |")
    click.echo("|---|---|---|---|---|")
    for stage in (OCR, TOWER, TOKENS, PROMPTS, PROCESSOR, REST):
        cells = (
            f"{counts[stage] / counts[REST]:.1f} | {1000 * times[stage] / counts[REST]:,.0f}"
            if counts
            else "– | –"
            for times, counts in zip(seconds[1:], calls[1:], strict=True)
        )
        click.echo(f"| {stage} | {' | '.join(cells)} |")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--images", default=8, show_default=True, help="After one to warm up on.")
@click.option("--model", help="By default, the embedded engine's.")
@click.option("--int8/--no-int8", default=True, help="The vision tower in 8-bit integers.")
def main(data: Path, images: int, model: str | None, int8: bool) -> None:
    by_image = (list(rows) for _, rows in groupby(sound(questions(data)), lambda row: row.image))
    with tempfile.TemporaryDirectory() as scratch:
        engine = load_engine(EngineSpec(Path(scratch), model, "transformers", int8=int8))
        assert isinstance(engine, EmbeddedEngine)
        asyncio.run(measure(engine, list(islice(by_image, images + 1))))


if __name__ == "__main__":
    main()
