"""An arm is one way of answering, which a benchmark sets against the others."""

from dataclasses import dataclass, replace
from functools import cached_property

from ...models.engine import Capability, require
from ...models.errors import InputError
from ..boxes import Box
from ..datasets import Question
from ..visual_cot import Options, VisionModel
from ..visual_cot.plan import ZoomPlan, resolve
from .seeds import seed_for


@dataclass(frozen=True)
class Arm:
    name: str
    model: VisionModel
    options: Options
    true_box: bool = False  # zoom to the data's own box: the paper's upper bound

    @cached_property
    def plan(self) -> ZoomPlan:
        """Of every question's run. Options that the engine can't honour are refused."""
        instead = "Serve a vision model."
        require(self.model.engine, Capability.IMAGES, param="model", instead=instead)
        box = Box(0, 0, 1, 1) if self.true_box else self.options.box  # any box has the same plan
        return resolve(self.model, replace(self.options, box=box))

    @property
    def suits_its_model(self) -> bool:
        """Whether it can run, and would not just fall back to the one-pass answer."""
        try:
            traits = self.plan.traits
        except InputError:
            return False
        if self.options.detail == "high":
            return self.model.engine.family.fit != "pad"  # those models have one view only
        if self.options.sampler.shape == "square" and self.model.expects_square:
            return False  # that is what its other arms cut
        return self.model.writes_boxes or not traits.writes_box

    @property
    def one_pass(self) -> bool:
        """The paper's "w/o CoT": one small view, and no zoom."""
        return not self.plan.locator and self.options.detail == "low"

    def applies_to(self, question: Question) -> bool:
        if self.true_box and question.box is None:
            return False
        is_located = question.box is not None or question.is_absent
        return question.is_asked or (is_located and self.plan.locator is not None)

    def options_for(self, question: Question, seed: int, salt: str | None) -> Options:
        """Arms draw alike for one question, and differently for each."""
        decoding = self.options.decoding
        decoding = replace(
            decoding,
            seed=seed_for(seed if decoding.seed is None else decoding.seed, question.id),
            cache_salt=salt,
        )
        box = question.box if self.true_box else self.options.box
        return replace(self.options, box=box, decoding=decoding)
