"""Fit grounding's weights and thresholds, and write pipelines/grounding/weights.json.

    python benchmarks/drawn_pages.py drawn --pages 48
    python benchmarks/fit_grounding.py DATA/sroie/train.jsonl drawn/questions.jsonl \\
        benchmarks/questions/*-train.jsonl --image-root DATA --images 64

Every figure that it prints is of questions whose page was left out of the fit.
"""

import argparse
import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from tempfile import mkdtemp
from zlib import crc32

import fitting
import numpy as np
from fitting import logistic
from remembered import Memory, RememberedEngine, RememberedReader

from viscot.models.engine import Completion, Message, Picture
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.ocr import PaddleOcr
from viscot.pipelines.evaluation.scores import exact
from viscot.pipelines.events import result_of
from viscot.pipelines.grounding import Inquiry, weights
from viscot.pipelines.grounding.decision import Case, Decision
from viscot.pipelines.grounding.features import Features
from viscot.pipelines.grounding.ranking import described
from viscot.pipelines.grounding.readings import Said
from viscot.pipelines.grounding.settling import Settling
from viscot.pipelines.grounding.weights import Linear, Weights
from viscot.pipelines.pages.decoder import read_page
from viscot.pipelines.pages.readers import PageReader, Reader
from viscot.pipelines.pages.spans import Span
from viscot.pipelines.visual_cot import Aids, Answer, Options, VisionModel, ask
from viscot.pipelines.visual_cot.conversation import Conversation
from viscot.pipelines.visual_cot.run import Run
from viscot.pipelines.visual_cot.sheets import sheet_of

REWORDINGS = Path(__file__).parent / "questions" / "rewordings.json"
FOLDS = 5
PRECISION = 0.92  # of `verified`; above the promised 0.9, since other pages may be harder
UNZOOMED_PRECISION = 0.96  # here the two ways of reading share OCR's mistakes
FOOLED = 0.05  # the share of questions without an answer that may be `verified`
REFUSED = 0.05  # and of those with one that may be `not_found`
PENALTY = 0.15  # on a ranker's squared weights

Spans = list[tuple[Span, Features]]


@dataclass(frozen=True)
class Example:
    image: Path
    question: str
    answer: str  # empty if the page has none
    source: str

    @property
    def fold(self) -> int:
        return crc32(self.image.name.encode()) % FOLDS

    def is_right(self, text: str) -> bool:
        return bool(self.answer and exact(text, [self.answer]))


def examples_in(file: Path, root: Path, images: int) -> list[Example]:
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    kept = set(islice(dict.fromkeys(row["image"] for row in rows), images))
    folder = file.parent if (file.parent / rows[0]["image"]).exists() else root
    examples = [
        Example((folder / row["image"]).resolve(), row["question"], row["answer"], file.stem)
        for row in rows
        if row["image"] in kept
    ]
    return examples + reworded(examples)


def reworded(examples: Sequence[Example]) -> list[Example]:
    """Every third page's questions in other words. Or else any word that a page lacks means no."""
    pages, copies = list(dict.fromkeys(each.image for each in examples))[::3], []
    for subject, wordings in json.loads(REWORDINGS.read_text()).items():
        own = [
            e
            for e in examples
            if e.image in pages and e.question.startswith(f"What is {subject} in the invoice")
        ]
        copies += [replace(e, question=q, source="reworded") for e, q in zip(own, cycle(wordings))]
    return copies


async def inquiry_of(model: VisionModel, question: str, aids: Aids) -> Inquiry:
    turns = Conversation.of([Message.user(Picture(aids.pages[0].image), question)])
    sheet, _ = await sheet_of(Run(model, Options(), aids), turns, 0, True, None)
    assert sheet.inquiry
    return sheet.inquiry


async def inquiries(
    examples: Sequence[Example], model: VisionModel, reader: PageReader
) -> AsyncIterator[list[tuple[Example, Inquiry, Aids]]]:
    """A page's questions together, so that they share a prefix and a batch."""
    for image in dict.fromkeys(each.image for each in examples):
        aids, own = Aids([read_page(image)], reader), (e for e in examples if e.image == image)
        print(".", end="", flush=True)
        yield [(each, await inquiry_of(model, each.question, aids), aids) for each in own]


async def before_zoom(inquiry: Inquiry) -> Spans:
    return described(inquiry.layout, inquiry.need, {"text": await inquiry.said(inquiry.need)})


async def after_zoom(model: VisionModel, inquiry: Inquiry, aids: Aids) -> Case:
    asking = ask(model, aids.pages[0].image, inquiry.need.question, Options(ground=False), aids)
    got = await result_of(asking, Answer)
    return await inquiry.case(
        inquiry.need, Said.of(Completion(got.guess, got.tokens, "stop", got.usage))
    )


def ranker(pages: Sequence[tuple[Example, Spans]]) -> Linear:
    choices = [[(row, e.is_right(span.text)) for span, row in spans] for e, spans in pages]
    return fitting.ranker(choices, PENALTY)


def fit(cases: Sequence[tuple[Example, Case]]) -> tuple[Weights, list[tuple[Example, Case]]]:
    """The weights from all the cases, and each case with those that its own page had no part in."""
    whole = cases[0][1].weights

    def step(name: str, learn: Callable[[list[tuple[Example, Case]]], Linear]) -> None:
        nonlocal cases, whole
        folds = [learn([each for each in cases if each[0].fold != n]) for n in range(FOLDS)]
        whole = replace(whole, **{name: learn(list(cases))})
        cases = [
            (e, replace(c, weights=replace(c.weights, **{name: folds[e.fold]}))) for e, c in cases
        ]

    def printed(some: Sequence[tuple[Example, Case]]) -> list[tuple[Example, Case]]:
        return [(e, c) for e, c in some if c.need.may_be_printed]

    spans = {e: described(c.layout, c.need, {"zoom": c.zoom, "text": c.text}) for e, c in cases}
    step("choose", lambda some: ranker([(e, spans[e]) for e, _ in printed(some)]))
    step("guess", lambda some: logistic([(c.zoom.signs, e.is_right(c.zoom.text)) for e, c in some]))
    step("absent", lambda some: logistic([(c.signs, not e.answer) for e, c in printed(some)]))
    step(
        "right",
        lambda some: logistic(
            [
                (c.signs, e.is_right(c.best.span.text))
                for e, c in printed(some)
                if c.best and e.answer
            ]
        ),
    )

    def deciding(**limits: float) -> list[tuple[Example, Decision]]:
        return [(e, replace(c, weights=replace(c.weights, **limits)).decide()) for e, c in cases]

    drafts = zip(cases, deciding(absent_from=2), strict=True)
    refusals = [c.absence * (c.absence >= d.confidence) for (e, c), (_, d) in drafts if e.answer]
    limits = {"absent_from": round(float(np.quantile(refusals, 1 - REFUSED)) + 0.001, 3)}
    unlimited = deciding(**limits, verified_from=0)

    def is_safe(least: float) -> bool:
        marks = [(e, d, d.status == "verified" and d.confidence >= least) for e, d in unlimited]
        right = [e.is_right(d.text) for e, d, is_verified in marks if is_verified and e.answer]
        fooled = [is_verified for e, _, is_verified in marks if not e.answer]
        return fmean(right or [1]) >= PRECISION and fmean(fooled) <= FOOLED

    limits["verified_from"] = next(filter(is_safe, np.arange(0.7, 1.01, 0.01).round(2).tolist()))
    early = {e: Settling.of(c) for e, c in cases if is_settleable(c) and Settling.of(c).decision}
    marks = {e: (s.signs, e.is_right(s.case.best.span.text)) for e, s in early.items()}
    step("unzoomed", lambda some: logistic([marks[e] for e, _ in some if e in marks]))
    limits |= unzoomed_limits(
        [(e, replace(c, weights=replace(c.weights, **limits))) for e, c in cases if e in early]
    )
    held_out = [(e, replace(c, weights=replace(c.weights, **limits))) for e, c in cases]
    return replace(whole, **limits), held_out


def is_settleable(case: Case) -> bool:
    return case.need.way == "printed" and not case.need.is_scene


def unzoomed_limits(cases: Sequence[tuple[Example, Case]]) -> dict[str, float]:
    """The least chances from which no right reply is lost, and `verified` holds."""
    rows = []
    for e, case in cases:
        lax = replace(case, weights=replace(case.weights, unzoomed_verified_from=0))
        early, late = Settling.of(lax).decision, case.decide()
        was_right = e.is_right(late.text) if e.answer else late.status == "not_found"
        rows.append(
            (early.confidence, early.status == "verified", e.is_right(early.text), was_right)
        )
    chances, verified, is_right, was_right = map(np.array, zip(*rows, strict=True))
    steps = np.arange(0.5, 1, 0.01).round(2).tolist()
    free = (t for t in steps if is_right[chances >= t].sum() >= was_right[chances >= t].sum())
    safe = (t for t in steps if is_right[verified & (chances >= t)].mean() >= UNZOOMED_PRECISION)
    return {"settled_from": next(free), "unzoomed_verified_from": next(safe)}


def decided(case: Case) -> tuple[Decision, bool]:
    """As it is served, and whether that took a zoom."""
    if is_settleable(case) and (early := Settling.of(case)).is_settled:
        return early.decision, False
    return case.decide(), True


def report(cases: Sequence[tuple[Example, Case]]) -> None:
    print(f"\n{'':24} count  zoom  text exact verified right not_found zoomed")
    for source, has_answer in dict.fromkeys((e.source, bool(e.answer)) for e, _ in cases):
        own = [
            (e, c, decided(c)[0])
            for e, c in cases
            if (e.source, bool(e.answer)) == (source, has_answer)
        ]
        shares = [
            [e.is_right(c.zoom.text) for e, c, _ in own],
            [e.is_right(c.text.text) for e, c, _ in own],
            [e.is_right(d.text) for e, _, d in own],
            [d.status == "verified" for _, _, d in own],
            [e.is_right(d.text) for e, _, d in own if d.status == "verified"],
            [d.status == "not_found" for _, _, d in own],
            [decided(c)[1] for _, c, _ in own],
        ]
        name = source if has_answer else f"{source}, absent"
        print(f"{name:24} {len(own):5}", *(f"{fmean(each or [0]):6.2f}" for each in shares))


def save(fitted: Weights) -> None:
    weights.FILE.write_text(json.dumps(asdict(fitted), indent=1) + "\n")
    weights.fitted.cache_clear()


async def main(arguments: argparse.Namespace) -> None:
    examples = [
        e
        for file in arguments.files
        for e in examples_in(file, arguments.image_root, arguments.images)
    ]
    memory, ocr = Memory(arguments.cache), PaddleOcr()
    engine = RememberedEngine(load_engine(EngineSpec(Path(mkdtemp()), arguments.model)), memory)
    model = VisionModel.of(engine)
    reader = RememberedReader(Reader(lambda: asyncio.sleep(0, ocr)), memory)
    pages, cases = [], []
    async for asked in inquiries(examples, model, reader):
        spans = await asyncio.gather(*(before_zoom(inquiry) for _, inquiry, _ in asked))
        pages += [
            (e, own) for (e, i, _), own in zip(asked, spans, strict=True) if i.need.may_be_printed
        ]
    save(replace(weights.fitted(), locate=ranker(pages)))
    async for asked in inquiries(examples, model, reader):
        found = await asyncio.gather(*(after_zoom(model, *each[1:]) for each in asked))
        cases += zip((each[0] for each in asked), found, strict=True)
    await engine.close()
    fitted, held_out = fit(cases)
    save(fitted)
    report(held_out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--image-root", type=Path, default=Path())
    parser.add_argument("--images", type=int, default=64, help="the first so many of each file")
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, help="keeps readings and replies between runs")
    asyncio.run(main(parser.parse_args()))
