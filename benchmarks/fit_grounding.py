"""Fit grounding's weights and thresholds, and write pipelines/grounding/weights.json.

    python benchmarks/drawn_pages.py drawn --pages 120
    python benchmarks/drawn_documents documents --count 120
    python benchmarks/fit_grounding.py DATA/sroie/train.jsonl drawn/questions.jsonl \\
        benchmarks/questions/{receipts,absent,photos}-train.jsonl --image-root DATA \\
        --glanced documents/questions.jsonl

The figures that it prints are somewhat high. The rankers before the zoom and the thresholds are
fitted to all the pages, and only the other weights leave out each question's own.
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

import numpy as np
from fitting import logistic
from remembered import Memory, RememberedEngine, RememberedReader

from viscot.models.engine import Completion, Message, Picture
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.ocr import PaddleOcr
from viscot.pipelines.evaluation.scores import exact
from viscot.pipelines.events import result_of
from viscot.pipelines.grounding import Inquiry, Need, shortcuts, weights
from viscot.pipelines.grounding.decision import Case, Decision
from viscot.pipelines.grounding.ranking import described
from viscot.pipelines.grounding.readings import Said
from viscot.pipelines.grounding.settling import Settling
from viscot.pipelines.grounding.weights import Features, Linear, Trust, Weights
from viscot.pipelines.pages.decoder import read_page
from viscot.pipelines.pages.readers import PageReader, Reader
from viscot.pipelines.pages.spans import Span
from viscot.pipelines.training.teaching.fitting import choosing
from viscot.pipelines.visual_cot import Aids, Answer, Options, VisionModel, ask
from viscot.pipelines.visual_cot.conversation import Conversation
from viscot.pipelines.visual_cot.run import Run
from viscot.pipelines.visual_cot.sheets import sheet_of

REWORDINGS = Path(__file__).parent / "questions" / "rewordings.json"
FOLDS = 5
PRECISION = 0.92  # of `verified`; above the promised 0.9, since other pages may be harder
UNZOOMED_PRECISION = 0.95  # here the two ways of reading share OCR's mistakes
LOST = 0.01  # the share of right replies that settling early may cost
FOOLED = 0.05  # the share of questions without an answer that may be `verified`
REFUSED = 0.05  # and of those with one that may be `not_found`
# Those shares are of all questions, so many easy ones would let the hard ones off lightly.
LEAST_ABSENT, LEAST_SETTLED, LEAST_VERIFIED = 0.3, 0.5, 0.78
LAYOUT_PENALTY = 0.15  # on its squared weights
PENALTY = 0.6  # on the other rankers' squared distance from those

Spans = list[tuple[Span, Features]]


@dataclass(frozen=True)
class Example:
    image: Path
    question: str
    answer: str  # empty if the page has none
    source: str
    others: tuple[str, ...] = ()  # answers that are as right

    @property
    def fold(self) -> int:
        return crc32(self.image.name.encode()) % FOLDS

    def is_right(self, text: str) -> bool:
        return bool(self.answer and exact(text, [self.answer, *self.others]))

    def suits(self, decision: Decision) -> bool:
        return self.is_right(decision.text) if self.answer else decision.status == "not_found"


Served = dict[Example, Decision]


def examples_in(file: Path, root: Path, images: int | None = None) -> list[Example]:
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    kept = set(islice(dict.fromkeys(row["image"] for row in rows), images))
    folder = file.parent if (file.parent / rows[0]["image"]).exists() else root
    examples = [
        Example(
            (folder / row["image"]).resolve(),
            row["question"],
            row["answer"],
            file.stem,
            tuple(row.get("possible_answers", ())),
        )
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


def ranker(pages: Sequence[tuple[Example, Spans]], prior: Linear) -> Linear:
    choices = [[(row, e.is_right(span.text)) for span, row in spans] for e, spans in pages if spans]
    return dict(sorted(choosing(choices, prior, PENALTY if prior else LAYOUT_PENALTY).items()))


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
    step("choose", lambda some: ranker([(e, spans[e]) for e, _ in printed(some)], whole.layout))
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
    absent_from = round(float(np.quantile(refusals, 1 - REFUSED)) + 0.001, 3)
    limits = {"absent_from": max(absent_from, LEAST_ABSENT)}
    unlimited = deciding(**limits, verified_from=0)

    def is_safe(least: float) -> bool:
        marks = [(e, d, d.status == "verified" and d.confidence >= least) for e, d in unlimited]
        right = [e.is_right(d.text) for e, d, is_verified in marks if is_verified and e.answer]
        fooled = [is_verified for e, _, is_verified in marks if not e.answer]
        return fmean(right or [1]) >= PRECISION and fmean(fooled) <= FOOLED

    limits["verified_from"] = next(filter(is_safe, steps(LEAST_VERIFIED)))
    held_out = [(e, replace(c, weights=replace(c.weights, **limits))) for e, c in cases]
    return replace(whole, **limits), held_out


def trusted(cases: dict[Example, Case], served: Served) -> tuple[Trust, Served]:
    """The trust in these unzoomed cases, and what they settle in place of those replies."""
    lax = {e: Settling.of(case, Trust({}, 0, 0)) for e, case in cases.items()}
    lax = {e: each for e, each in lax.items() if each.decision}
    marks = {e: (each.signs, e.is_right(each.decision.text)) for e, each in lax.items()}
    folds = [logistic([marks[e] for e in marks if e.fold != n]) for n in range(FOLDS)]

    def settling(*limits: float) -> dict[Example, Settling]:
        return {e: replace(s, trust=Trust(folds[e.fold], *limits)) for e, s in lax.items()}

    early = {e: each.decision for e, each in settling(0, 0).items()}
    rows = [
        (d.confidence, d.status == "verified", e.suits(d), e.suits(served.get(e, d)))
        for e, d in early.items()
    ]
    chances, verified, is_right, was_right = map(np.array, zip(*rows, strict=True))
    losses = was_right.astype(int) - is_right
    is_compared = np.array([e in served for e in early])
    free = (t for t in steps(LEAST_SETTLED) if losses[is_compared & (chances >= t)].mean() <= LOST)
    precisions = ((t, is_right[verified & (chances >= t)].mean()) for t in steps(LEAST_VERIFIED))
    limits = next(free, 1), next((t for t, each in precisions if each >= UNZOOMED_PRECISION), 1)
    settled = {e: each.decision for e, each in settling(*limits).items() if each.is_settled}
    return Trust(logistic(list(marks.values())), *limits), settled


def steps(least: float) -> list[float]:
    return np.arange(least, 1.01, 0.01).round(2).tolist()


def is_settleable(need: Need) -> bool:
    return need.way == "printed" and not need.is_scene


def report(served: Served, paged: Served, glanced: Served) -> None:
    print(f"\n{'':24} count  right verified right not_found glance zoomed")
    for group in dict.fromkeys((e.source, bool(e.answer)) for e in served):
        own = [(e, d) for e, d in served.items() if (e.source, bool(e.answer)) == group]
        shares = [
            [e.suits(d) for e, d in own],
            [d.status == "verified" for _, d in own],
            [e.suits(d) for e, d in own if d.status == "verified"],
            [d.status == "not_found" for _, d in own],
            [e in glanced for e, _ in own],
            [e not in glanced and e not in paged for e, _ in own],
        ]
        name = group[0] if group[1] else f"{group[0]}, absent"
        print(f"{name:24} {len(own):5}", *(f"{fmean(each or [0]):7.2f}" for each in shares))


def save(fitted: Weights) -> None:
    weights.FILE.write_text(json.dumps(asdict(fitted), indent=1) + "\n")
    weights.fitted.cache_clear()


async def main(arguments: argparse.Namespace) -> None:
    files, root = arguments.files, arguments.image_root
    cheap = [e for file in arguments.glanced for e in examples_in(file, root)]
    every = [e for file in files for e in examples_in(file, root)] + cheap
    examples = [e for file in files for e in examples_in(file, root, arguments.images)]
    memory, ocr = Memory(arguments.cache), PaddleOcr()
    engine = RememberedEngine(load_engine(EngineSpec(Path(mkdtemp()), arguments.model)), memory)
    model = VisionModel.of(engine)
    reader = RememberedReader(Reader(lambda: asyncio.sleep(0, ocr)), memory)
    unread, pages, cases, glances = [], [], [], {}
    async for asked in inquiries(every, model, reader):
        unread += [
            (e, described(i.layout, i.need, {})) for e, i, _ in asked if i.need.may_be_printed
        ]
    save(replace(weights.fitted(), layout=ranker(unread, {})))
    async for asked in inquiries(examples, model, reader):
        spans = await asyncio.gather(*(before_zoom(inquiry) for _, inquiry, _ in asked))
        pages += [
            (e, own) for (e, i, _), own in zip(asked, spans, strict=True) if i.need.may_be_printed
        ]
    save(replace(weights.fitted(), locate=ranker(pages, weights.fitted().layout)))
    async for asked in inquiries(examples, model, reader):
        found = await asyncio.gather(*(after_zoom(model, *each[1:]) for each in asked))
        cases += zip((each[0] for each in asked), found, strict=True)
    fitted, held_out = fit(cases)
    save(fitted)
    async for asked in inquiries(examples + cheap, model, reader):
        for e, inquiry, _ in (each for each in asked if is_settleable(each[1].need)):
            if glance := await shortcuts.glance(inquiry.witness, inquiry.need):
                glances[e] = glance.case
    await engine.close()
    served = {e: case.decide() for e, case in held_out}
    page, paged = trusted({e: c for e, c in held_out if is_settleable(c.need)}, served)
    own = {e: case.weights for e, case in held_out}
    glances = {e: replace(case, weights=own.get(e, fitted)) for e, case in glances.items()}
    glance, glanced = trusted(glances, served | paged)
    save(replace(fitted, page=page, glance=glance))
    report({e: glanced.get(e) or paged.get(e) or d for e, d in served.items()}, paged, glanced)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--glanced", type=Path, nargs="+", default=[], help="with no other reading")
    parser.add_argument("--image-root", type=Path, default=Path())
    parser.add_argument("--images", type=int, default=48, help="of each file, for the model")
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, help="keeps readings and replies between runs")
    asyncio.run(main(parser.parse_args()))
