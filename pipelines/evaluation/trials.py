"""A trial puts one question to every arm, and scores what each gives."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

from PIL.Image import Image

from ...models.engine import Message, Picture, Usage
from ...models.errors import ViscotError
from ...models.types import Size
from .. import visual_cot
from ..boxes import Box
from ..concurrency import together
from ..datasets import Question
from ..events import result_of
from ..pages.decoder import Page, read_page
from ..types import MAX_PIXELS
from ..visual_cot import Answer, Location, Options, Step
from ..visual_cot.zooms import SKIPPED
from . import scores
from .arms import Arm
from .attempts import Attempt
from .judge import Judge
from .seeds import seed_for


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What one arm made of one question. A score is None where it does not apply."""

    answer: str | None = None
    confidence: float | None = None
    box: Box | None = None
    region: Box | None = None
    raw: str | None = None
    anls: float | None = None
    exact_match: float | None = None
    contains: float | None = None
    vqa_accuracy: float | None = None
    relaxed_accuracy: float | None = None
    judge: float | None = None
    judge_error: str | None = None
    iou: float | None = None
    crop_holds_box: bool | None = None
    seconds: float | None = None
    usage: Usage | None = None
    warnings: tuple[str, ...] = ()  # their codes
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Trial:
    id: str
    source: str
    image: str  # relative to the data folder, or to `image_root`
    page: int | None
    size: Size
    question: str
    answers: tuple[str, ...]
    box: Box | None
    arms: dict[str, Outcome]  # without those that don't apply to it


def lineup(questions: Iterable[Question], limit: int | None = None) -> list[Question]:
    """The first of each source in turn, up to `limit`; then those on one image side by side."""
    by_source: dict[str, list[Question]] = defaultdict(list)
    for question in questions:
        if limit is None or len(by_source[question.source]) < limit:
            by_source[question.source].append(question)
    in_turn = (question for row in zip_longest(*by_source.values()) for question in row if question)
    chosen = {question.id for question in islice(in_turn, limit)}
    by_image: dict[tuple[Path, int | None], list[Question]] = defaultdict(list)
    for question in (each for source in by_source.values() for each in source):
        if question.id in chosen:
            by_image[question.image, question.page].append(question)
    return [question for group in by_image.values() for question in group]


def name_within(roots: Iterable[Path], image: Path) -> str:
    root = next((root for root in roots if image.is_relative_to(root)), image.parent)
    return image.relative_to(root).as_posix()


@dataclass
class Bench:
    """Runs trials one call at a time, so that an arm's seconds are its own.

    If they are not `timed`, the arms share one cache and run side by side, which is much quicker.
    """

    arms: Sequence[Arm]
    seed: int
    salt: str  # new for every run, or a second run would gain from the first one's cache
    roots: Sequence[Path] = ()  # the folders that images are named from
    judge: Judge | None = None
    max_pixels: int = MAX_PIXELS
    timed: bool = True
    _shown: tuple[tuple[Path, int | None], Page] | None = field(default=None, init=False)

    async def trial(self, question: Question, attempt: Attempt) -> Trial:
        is_first = self._shown is None
        page = await self._page(question)
        image, noted = page.image, tuple(warning.code for warning in page.warnings)
        arms = [arm for arm in self.arms if arm.applies_to(question)]
        if is_first and self.timed:
            await self._warm_up(arms, question, image)
        calls = (attempt(partial(self._scored, arm, question, image)) for arm in arms)
        given = [await call for call in calls] if self.timed else await together(calls)
        outcomes = {
            arm.name: replace(outcome, warnings=noted + outcome.warnings)
            if isinstance(outcome, Outcome)
            else Outcome(error=str(outcome), warnings=noted)
            for arm, outcome in zip(arms, given, strict=True)
        }
        if self.judge:
            outcomes = await _judged(self.judge, question, outcomes, attempt)
        return Trial(
            id=question.id,
            source=question.source,
            image=name_within(self.roots, question.image),
            page=question.page,
            size=image.size,
            question=question.text,
            answers=question.answers,
            box=question.box,
            arms=outcomes,
        )

    def image_of(self, question: Question) -> Image:
        return read_page(question.image, question.page, self.max_pixels).image

    async def _page(self, question: Question) -> Page:
        key = question.image, question.page
        if self._shown is None or self._shown[0] != key:
            self._shown = key, await asyncio.to_thread(read_page, *key, self.max_pixels)
        return self._shown[1]

    async def _warm_up(self, arms: Sequence[Arm], question: Question, image: Image) -> None:
        """An engine's first calls page in weights and compile grammars. No arm pays for that."""
        for arm in {(arm.model.engine.name, arm.plan.name): arm for arm in arms}.values():
            options = arm.options_for(question, self.seed, self.salt)
            decoding = replace(options.decoding, max_tokens=1)
            with suppress(ViscotError):  # the timed call will meet it again, and report it
                await _run(arm, question, image, replace(options, detail="low", decoding=decoding))

    async def _scored(self, arm: Arm, question: Question, image: Image) -> Outcome:
        salt = f"{self.salt}-{seed_for(0, arm.name)}" if self.timed else None
        options, start = arm.options_for(question, self.seed, salt), time.perf_counter()
        result = await _run(arm, question, image, options)
        outcome = Outcome(
            seconds=round(time.perf_counter() - start, 4) if self.timed else None,
            usage=result.usage,
            warnings=tuple(warning.code for warning in result.warnings),
        )
        if isinstance(result, Location):
            return _with_box(outcome, result.step, question.box)
        outcome = _with_answer(outcome, result, question.answers)
        if not arm.plan.locator or SKIPPED in outcome.warnings:
            return outcome
        return _with_box(outcome, result.steps[0] if result.steps else None, question.box)


async def _run(arm: Arm, question: Question, image: Image, options: Options) -> Answer | Location:
    if question.wants_answer:
        return await result_of(visual_cot.ask(arm.model, image, question.text, options), Answer)
    messages = [Message.user(Picture(image), question.text)]
    return await visual_cot.locate(arm.model, messages, options, question.kind == "expression")


def _with_answer(outcome: Outcome, answer: Answer, truths: Sequence[str]) -> Outcome:
    return replace(
        outcome,
        answer=answer.text,
        confidence=answer.confidence,
        anls=scores.anls(answer.text, truths),
        exact_match=scores.exact_match(answer.text, truths),
        contains=scores.contains(answer.text, truths),
        vqa_accuracy=scores.vqa_accuracy(answer.text, truths),
        relaxed_accuracy=scores.relaxed_accuracy(answer.text, truths),
    )


def _with_box(outcome: Outcome, step: Step | None, truth: Box | None) -> Outcome:
    """A locator that gave no box has missed."""
    if step:
        outcome = replace(outcome, box=step.box, region=step.region, raw=step.raw)
    if truth is None:
        return outcome
    if step is None:
        return replace(outcome, iou=0.0, crop_holds_box=False)
    holds = step.region.holds(Box(*truth.pixels()))  # a label's edges may lie between pixels
    return replace(outcome, iou=step.box.iou(truth), crop_holds_box=holds)


async def _judged(
    judge: Judge, question: Question, outcomes: dict[str, Outcome], attempt: Attempt
) -> dict[str, Outcome]:
    """Arms that gave the same reply get the same verdict, from one call."""
    replies = list({each.answer: None for each in outcomes.values() if each.answer is not None})
    grade = partial(judge.grade, question.text, question.answers)
    grades = await together(attempt(partial(grade, reply)) for reply in replies)
    verdicts: dict[str | None, dict[str, float | str]] = {
        reply: {"judge": given} if isinstance(given, float) else {"judge_error": str(given)}
        for reply, given in zip(replies, grades, strict=True)
    }
    return {name: replace(each, **verdicts.get(each.answer, {})) for name, each in outcomes.items()}
