"""From a labelled question to what the model is taught, by the code that serves it."""

import random
from collections.abc import AsyncIterator
from dataclasses import replace

from PIL.Image import Image

from ...models.engine import Message, Picture
from ...models.training.corpus import Sample
from ..boxes import Box
from ..datasets import Question
from ..evaluation.seeds import seed_for
from ..visual_cot import Options, VisionModel
from ..visual_cot.conversation import Conversation
from ..visual_cot.focus import contexts
from ..visual_cot.locators.base import Found
from ..visual_cot.run import Run
from ..visual_cot.zooms import cut

JITTER = 0.03  # of the image's sides: how far off a written box is taken to be
DRAFTED = 3  # for a model that locates by a draft, one first pass in so many is that draft


def caption_sample(model: VisionModel, caption: Question, image: Image) -> Sample:
    """Stage 1: one look, and the caption."""
    _, conversation = _asked(model, Options(locator="none"), caption, image)
    turns = conversation.with_crops(model, [], brief=False)
    return Sample(caption.id, [*turns, Message.assistant(caption.answers[0])])


class Lessons:
    """Stage 2's samples about one image."""

    def __init__(
        self, model: VisionModel, image: Image, seed: int, as_published: bool = False
    ) -> None:
        self._model, self._image, self._seed = model, image, seed
        self._as_published = as_published
        self._shown: set[Box] = set()

    async def of(self, question: Question) -> AsyncIterator[Sample]:
        async for turns in self._conversations(question):
            yield Sample(question.id, turns)
        is_answered = question.kind == "question" and question.answers
        if (
            self._model.dialect.crop_turn
            and question.box
            and is_answered
            and not self._as_published
        ):
            # The four turns begin with the box request, which a served pass 2 leaves out.
            run, conversation = _asked(
                self._model, Options(box=question.box), question, self._image
            )
            step = await cut(run, conversation, 0, Found(question.box))
            turns = conversation.with_crops(run.model, [step], brief=True)
            reply = Message.assistant(question.answers[0])
            yield Sample(question.id, [*turns, reply], only_last=True)

    async def _conversations(self, question: Question) -> AsyncIterator[list[Message]]:
        model, box = self._model, question.box
        answers = question.answers[:1] if question.kind == "question" else ()
        reply = [Message.assistant(answer) for answer in answers]
        if box is None:  # the dashed box of the paper's Figure 3 is left out
            yield [*self._one_look(question), *reply]
            return
        if reply and not model.writes_boxes and seed_for(self._seed, question.id) % DRAFTED == 0:
            yield [*self._one_look(question), *reply]  # or its drafts would turn into boxes
            yield [*await self._second_pass(question, box), *reply]
            return
        writer = replace(model, writes_boxes=True)
        run, conversation = _asked(writer, Options(locator="generate"), question, self._image)
        is_four_turn = bool(reply and model.dialect.crop_turn)
        for request, found in self._first_passes(question, conversation, box):
            if not is_four_turn:
                yield [*conversation.asking(request), Message.assistant(found.raw or "")]
                continue
            step = await cut(run, conversation, 0, found)
            _, *turns = conversation.with_crops(run.model, [step], brief=True)
            yield [*conversation.asking(request), *turns, *reply]
        if reply and not is_four_turn:
            yield [*await self._second_pass(question, box), *reply]

    def _one_look(self, question: Question) -> list[Message]:
        _, conversation = _asked(self._model, Options(locator="none"), question, self._image)
        return conversation.with_crops(self._model, [], brief=True)

    def _first_passes(
        self, question: Question, conversation: Conversation, box: Box
    ) -> list[tuple[str, Found]]:
        """Each request for the box, and what is to be written. Steps are taught as a second way."""
        dialect, size, words = self._model.dialect, self._image.size, conversation.question
        written = dialect.write(box, size, self._model.view_size(size))
        if question.kind == "expression":
            return [(dialect.ask_expression(words), Found(box, written))]
        passes = [(dialect.ask_box(words), Found(box, written))]
        if question.thought:
            reasoned = Found(box, f"{question.thought} {written}", question.thought)
            passes.append((dialect.ask_reasoned_box(words), reasoned))
        return passes

    async def _second_pass(self, question: Question, box: Box) -> list[Message]:
        """With a crop that is as far off as its locator's, but that holds the answer."""
        run, conversation = _asked(self._model, Options(), question, self._image)
        draw = random.Random(seed_for(self._seed, question.id))
        if run.locator == "generate":
            found = Found(_jittered(box, self._image, draw))
        else:
            found = Found(box, context=self._window(box, draw))
        step = await cut(run, conversation, 0, found)
        if not step.region.holds(Box(*box.pixels())):
            step = await cut(run, conversation, 0, Found(box))
        return conversation.with_crops(run.model, [step], brief=True)

    def _window(self, box: Box, draw: random.Random) -> Box | None:
        """One that a coarse locator shows. A used one is encoded already."""
        windows = contexts(self._image.size, self._model.dialect.least_crop)
        holding = [each for each in windows if each.holds(box)]
        if not holding:
            return None
        window = draw.choice([each for each in holding if each in self._shown] or holding)
        self._shown.add(window)
        return window


def _asked(
    model: VisionModel, options: Options, question: Question, image: Image
) -> tuple[Run, Conversation]:
    run = Run(model, options)
    return run, run.conversation([Message.user(Picture(image), question.text)])


def _jittered(box: Box, image: Image, draw: random.Random) -> Box:
    """Moved, but not out of the image."""
    x, y = (
        draw.uniform(-min(JITTER * side, start), min(JITTER * side, side - end))
        for side, start, end in ((image.width, box.x0, box.x1), (image.height, box.y0, box.y1))
    )
    return Box(box.x0 + x, box.y0 + y, box.x1 + x, box.y1 + y)
