"""Where to zoom into one image: first, and then again for as long as the answer is unsure."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import replace

from ...models.engine import Completion
from ...models.errors import EngineUnavailable
from ...models.types import Size
from ..boxes import Box
from ..events import Notice
from ..grounding import Decision
from ..grounding.inquiry import MOST_PLACES
from ..pages.words import NO_WORDS
from .conversation import Conversation
from .focus import is_same_place
from .layouts.base import BandLayout
from .locators.base import DRAFT, Found, Query
from .plan import ZoomPlan
from .results import Step
from .run import Run
from .sampler import Sampler
from .sheets import Sheet

SURE_DRAFT = 0.9  # the probability of every token of a one-look answer that needs no zoom
RIVAL = 0.7  # a place that weighs this much against the best is shown with it
WHOLE = 1.1  # an image that is reduced by no more to fit its view has no more pixels to give
SHRUNK = 1.4  # a crop that is reduced by more is worth a closer look

SKIPPED = "zoom_skipped"
_SO = "so there was no zoom. Name a locator to get a box anyway."
_SURE = Notice(SKIPPED, f"The model was sure at the first look, {_SO}")
_SEEN = Notice(SKIPPED, f"The image has no more pixels to give, {_SO}")


class Zooms:
    def __init__(
        self,
        run: Run,
        plan: ZoomPlan,
        conversation: Conversation,
        sheet: Sheet,
        is_expression: bool = False,
    ) -> None:
        self._run, self._conversation, self._index = run, conversation, sheet.index
        self._plan = plan.suited(inquiry := sheet.inquiry, is_expression, run.aids)
        layout, own = inquiry.layout if inquiry else NO_WORDS, conversation.about(sheet.index)
        self._query = Query(own, is_expression, layout, inquiry, sheet.box)
        self._others: list[Found] = []  # places not yet looked at, best first
        self._places: list[Step] = []  # those that are shown together
        self._seen: list[Box] = []  # their regions, and the bands, each of which is shown alone

    async def best(self) -> tuple[Step, list[Found]] | Notice:
        """The locator's first choice, however needless a zoom may be, and all its matches."""
        if isinstance(found := await self._locate(self._query), Notice):
            return found
        others = [each for each in found[1:] if each.weight >= 1 or each.score is not None]
        return await self._take(found[0]), [found[0], *others]

    async def first(self) -> list[Step] | Notice:
        """What the first answer is shown: the best place and its rivals, or why there is none."""
        run, plan = self._run, self._plan
        if plan.may_skip and _shrinkage(run, self._query.size) <= WHOLE:
            return _SEEN
        may_be_sure = plan.may_skip and run.options.brief  # a draft can't vouch for a long reply
        # Locating by attention writes that answer anyway, and by words costs less than a draft.
        if may_be_sure and not (plan.traits.reads_attention or plan.traits.needs_words):
            with run.timing("locate"):
                if _is_sure(await run.first_pass(self._query.draft, DRAFT)):
                    return _SURE
        try:
            found = await self._locate(self._query)
            is_missed = plan.is_open and plan.name == "detect" and isinstance(found, Notice)
            if is_missed and (by_eye := plan.by_eye()):
                self._plan = by_eye  # a detector misses much that a model can see
                return await self.first()
        except EngineUnavailable as error:
            if not (plan.is_open and plan.name == "detect"):
                raise
            return Notice("no_locator", f"{error} So there was no zoom.")  # the answer needs none
        if isinstance(found, Notice):
            return found
        if may_be_sure and found[0].draft and _is_sure(found[0].draft):
            return _SURE
        best, *self._others = found
        await self._take(best)
        most = 1 if run.options.preset else run.options.max_zooms or MOST_PLACES
        for each in self._others:
            is_wanted = each.weight >= (RIVAL if len(self._places) == 1 else 1)
            if is_wanted and len(self._places) < most:
                await self._take_first_new([each])
        return list(self._places)

    async def settled(self) -> Decision | None:
        """What the page's words decide without a look, if `auto` goes by them. It comes first."""
        run, plan, inquiry = self._run, self._plan, self._query.inquiry
        has_more = _shrinkage(run, self._query.size) > WHOLE
        is_by_words = plan.traits.needs_words and plan.may_skip and has_more
        if not (inquiry and inquiry.layout.runs and is_by_words) or run.options.shapes_the_look:
            return None
        with run.timing("locate"):
            return await inquiry.settled()

    def text_in(self, steps: Sequence[Step]) -> str:
        """The page's lines that these show."""
        regions = [step.region for step in steps if step.image_index == self._index]
        runs = self._query.layout.runs
        return " ".join(r.text for r in runs if any(r.box.intersection(e).area for e in regions))

    @property
    def can_go_on(self) -> bool:
        options, can_seek = self._run.options, self._plan.traits.looks_again
        return can_seek and not options.preset and 0 < len(self._seen) < (options.max_zooms or 1)

    @property
    def can_look_closer(self) -> bool:
        """At a band, where a coarse map chose the crops."""
        plan, most = self._plan, self._run.options.max_zooms
        is_coarse = plan.traits.reads_attention and plan.sampler == Sampler(shape="fitted")
        has_room = bool(self._places) and (most is None or len(self._seen) < most)
        return is_coarse and has_room and self._run.is_short_answer

    async def closer(self, layout: BandLayout, answer: Completion) -> Step | None:
        """The band of the crops that this answer was read from, if that is a new place."""
        assert answer.attention is not None
        with self._run.timing("locate"):
            box, band = await asyncio.to_thread(layout.band, self._places, answer.attention)
        return await self._cut(Found(box, answer.text), band) if self._is_new(band) else None

    async def another(self) -> Step | None:
        """Within the last crop if that has more pixels to give, or else at the next best place."""
        last, places = self._places[-1], self._others
        if _shrinkage(self._run, last.crop.size) > SHRUNK:
            inside = await self._locate(self._query.within(last.crop))
            if not isinstance(inside, Notice):
                closer = replace(inside[0].moved(last.region.x0, last.region.y0), raw=None)
                places = [closer, *places]
        return await self._take_first_new(places)

    def _is_new(self, region: Box) -> bool:
        return not any(is_same_place(region, seen) for seen in self._seen)

    async def _take_first_new(self, places: list[Found]) -> Step | None:
        for found in places:
            is_new = self._is_new(self._plan.region(found, self._query.size))
            if not self._plan.traits.reads_attention and found.box != found.context:
                # An exact box is shown once, and whole.
                is_new = not any(seen.holds(Box(*found.box.pixels())) for seen in self._seen)
            if is_new:
                return await self._take(found)
        return None

    async def _locate(self, query: Query) -> list[Found] | Notice:
        assert self._plan.locator
        with self._run.timing("locate"):
            return await self._plan.locator.find(self._run, query)

    async def _take(self, found: Found) -> Step:
        self._places.append(await self._cut(found))
        return self._places[-1]

    async def _cut(self, found: Found, region: Box | None = None) -> Step:
        with self._run.timing("sample"):
            cut = self._plan.cut
            step = await asyncio.to_thread(cut, self._conversation, self._index, found, region)
        self._seen.append(step.region)
        return step


def _shrinkage(run: Run, size: Size) -> float:
    view = run.model.view_size(size)
    return max(size[0] / view[0], size[1] / view[1])


def _is_sure(draft: Completion) -> bool:
    probabilities = [math.exp(token.logprob) for token in draft.tokens]
    return draft.finish_reason == "stop" and min(probabilities, default=0) >= SURE_DRAFT
