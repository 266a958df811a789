"""A trial puts one question to every arm, and scores what each gives."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

from PIL.Image import Image

from ...models.engine import Usage
from ...models.errors import ViscotError
from ...models.types import Size
from ..boxes import Box
from ..concurrency import together
from ..datasets import Question
from ..documents import asking
from ..documents.desk import Desk
from ..events import result_after
from ..grounding import Evidence
from ..pages.decoder import Page, read_page
from ..pages.documents import Document
from ..pages.readers import PageReader
from ..types import MAX_PIXELS, Status
from ..visual_cot import Answer, Location, Options, Step
from ..visual_cot.zooms import SKIPPED
from . import scores
from .arms import Arm
from .attempts import Attempt
from .judge import Judge
from .seeds import seed_for

_Place = tuple[Path, int | None, bool]

_SCORES = (  # each is named as its field in an outcome
    scores.anls,
    scores.exact,
    scores.exact_match,
    scores.contains,
    scores.vqa_accuracy,
    scores.relaxed_accuracy,
)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What one arm made of one question. A score is None where it does not apply."""

    answer: str | None = None
    status: Status | None = None
    guess: str | None = None
    confidence: float | None = None
    evidence: tuple[Evidence, ...] = ()
    page: int | None = None  # that a search of the whole file came to
    box: Box | None = None  # of the zoom that the answer came from, or else of the first
    region: Box | None = None
    raw: str | None = None
    anls: float | None = None
    exact: float | None = None
    exact_match: float | None = None
    contains: float | None = None
    vqa_accuracy: float | None = None
    relaxed_accuracy: float | None = None
    judge: float | None = None
    judge_error: str | None = None
    iou: float | None = None
    crop_holds_box: bool | None = None
    evidence_iou: float | None = None
    right_page: bool | None = None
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
    size: Size  # of that page, or of the first
    question: str
    answers: tuple[str, ...]
    box: Box | None
    is_absent: bool = False
    evidence_page: int | None = None
    arms: dict[str, Outcome]  # without those that don't apply to it


def lineup(questions: Iterable[Question], limit: int | None = None) -> list[Question]:
    """The first of each source in turn, up to `limit`; then those on one image side by side."""
    by_source: dict[str, list[Question]] = defaultdict(list)
    for question in questions:
        if limit is None or len(by_source[question.source]) < limit:
            by_source[question.source].append(question)
    in_turn = (question for row in zip_longest(*by_source.values()) for question in row if question)
    chosen = {question.id for question in islice(in_turn, limit)}
    by_image: dict[_Place, list[Question]] = defaultdict(list)
    for question in (each for source in by_source.values() for each in source):
        if question.id in chosen:
            by_image[_place(question)].append(question)
    return [question for group in by_image.values() for question in group]


def _place(question: Question) -> _Place:
    return question.image, question.page, question.is_searched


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
    desk: Desk
    new_reader: Callable[[], PageReader]  # with nothing in its cache
    roots: Sequence[Path] = ()  # the folders that images are named from
    judge: Judge | None = None
    max_pixels: int = MAX_PIXELS
    timed: bool = True
    _shown: tuple[_Place, Page, Document] | None = field(default=None, init=False)
    _desks: dict[str, Desk] = field(default_factory=dict, init=False)  # by timed arm
    _warmed: set[bool] = field(default_factory=set, init=False)  # for searches, and for the rest

    async def trial(self, question: Question, attempt: Attempt) -> Trial:
        page, document = await self._opened(question)
        arms = [arm for arm in self.arms if arm.applies_to(question)]
        if self.timed and question.is_searched not in self._warmed:
            self._warmed.add(question.is_searched)
            await self._warm_up(arms, question, document)
        calls = (attempt(partial(self._scored, arm, question, document)) for arm in arms)
        given = [await call for call in calls] if self.timed else await together(calls)
        noted = tuple(warning.code for warning in page.warnings)
        outcomes = {
            arm.name: each
            if isinstance(each, Outcome)
            else Outcome(error=str(each), warnings=noted)
            for arm, each in zip(arms, given, strict=True)
        }
        if self.judge and not question.is_absent:
            outcomes = await _judged(self.judge, question, outcomes, attempt)
        return Trial(
            id=question.id,
            source=question.source,
            image=name_within(self.roots, question.image),
            page=question.page,
            size=page.image.size,
            question=question.text,
            answers=question.answers,
            box=question.box,
            is_absent=question.is_absent,
            evidence_page=question.evidence_page,
            arms=outcomes,
        )

    def image_of(self, question: Question, page: int | None) -> Image:
        """`page` is an outcome's."""
        return read_page(question.image, page or question.page, self.max_pixels).image

    async def _opened(self, question: Question) -> tuple[Page, Document]:
        """The question's page or its file's first, and all that it is about."""
        if self._shown is None or self._shown[0] != _place(question):
            draw = partial(read_page, question.image, max_pixels=self.max_pixels)
            page = await asyncio.to_thread(draw, 1 if question.is_searched else question.page)
            document = Document.drawn(page)
            if question.is_searched:
                document = await asyncio.to_thread(Document.of, question.image, None, draw)
            self._shown = _place(question), page, document
            self._desks = {arm.name: self._new_desk() for arm in self.arms if self.timed}
        return self._shown[1:]

    def _new_desk(self) -> Desk:
        """It has read no page and indexed no file."""
        return replace(self.desk, reader=self.new_reader())

    async def _warm_up(self, arms: Sequence[Arm], question: Question, document: Document) -> None:
        """Models' first calls page in weights and compile grammars. No arm pays for that."""
        desk = self._new_desk()
        kinds = {(arm.model.engine.name, arm.plan.name, arm.options.ground): arm for arm in arms}
        for arm in kinds.values():
            options = arm.options_for(question, self.seed, self.salt)
            decoding = replace(options.decoding, max_tokens=1)
            options = replace(options, detail="low", decoding=decoding)
            with suppress(ViscotError):  # the timed call will meet it again, and report it
                await _run(arm, question, options, document, desk)

    async def _scored(self, arm: Arm, question: Question, document: Document) -> Outcome:
        salt, desk = None, self.desk
        if self.timed:
            salt, desk = f"{self.salt}-{seed_for(0, arm.name)}", self._desks[arm.name]
        options, start = arm.options_for(question, self.seed, salt), time.perf_counter()
        page, result = await _run(arm, question, options, document, desk)
        outcome = Outcome(
            status=result.status,
            page=page.number if question.is_searched else None,
            seconds=round(time.perf_counter() - start, 4) if self.timed else None,
            usage=result.usage,
            warnings=tuple(warning.code for warning in page.warnings + result.warnings),
        )
        if isinstance(result, Location):
            return _with_box(outcome, result.step, question.box)
        outcome = _with_answer(outcome, result, question.answers)
        if result.evidence or arm.plan.locator:
            outcome = _with_evidence(outcome, result.evidence, question)
        if not arm.plan.locator or SKIPPED in outcome.warnings:
            return outcome
        step = max(result.steps, key=lambda step: step.chosen, default=None)
        return _with_box(outcome, step, question.box)


async def _run(
    arm: Arm, question: Question, options: Options, document: Document, desk: Desk
) -> tuple[Page, Answer | Location]:
    document = replace(document)  # which has yet to hash its file, as a request's has
    if question.is_asked:
        events = asking.ask(arm.model, document, question.text, options, desk)
        return await result_after(events, Page, Answer)
    is_expression = question.kind == "expression"
    return await asking.locate(arm.model, document, question.text, options, is_expression, desk)


def _with_answer(outcome: Outcome, answer: Answer, truths: Sequence[str]) -> Outcome:
    return replace(
        outcome,
        answer=answer.text,
        guess=answer.guess,
        confidence=answer.confidence,
        evidence=answer.evidence,
        **{score.__name__: score(answer.text, truths) for score in _SCORES if truths},
    )


def _with_evidence(outcome: Outcome, evidence: Sequence[Evidence], question: Question) -> Outcome:
    """An arm that gave none has missed."""
    if question.evidence_page:
        is_there = bool(evidence) and evidence[0].page == question.evidence_page
        outcome = replace(outcome, right_page=is_there)
    if question.box:  # an answer of several lines has an entry for each, and the box spans them all
        iou = Box.union([each.box for each in evidence]).iou(question.box) if evidence else 0.0
        outcome = replace(outcome, evidence_iou=iou)
    return outcome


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
