"""An arm is one way of answering, which a benchmark sets against the others."""

from dataclasses import dataclass, replace

from ...models.engine import Capability, require
from ...models.errors import InputError
from ..datasets import Question
from ..visual_cot import Options, VisionModel
from ..visual_cot.run import Run
from .seeds import seed_for


@dataclass(frozen=True)
class Arm:
    name: str
    model: VisionModel
    options: Options
    true_box: bool = False  # zoom to the data's own box: the paper's upper bound

    def check(self) -> None:
        """Refuse options that the engine can't honour."""
        instead = "Serve a vision model."
        require(self.model.engine, Capability.IMAGES, param="model", instead=instead)
        Run(self.model, self.options)

    @property
    def locator(self) -> str:
        """The one that will run."""
        locator = Run(self.model, self.options).locator
        return "given" if self.true_box and self.options.max_zooms != 0 else locator

    @property
    def suits_its_model(self) -> bool:
        """Whether it can run, and would not just fall back to the one-pass answer."""
        try:
            self.check()
        except InputError:
            return False
        if self.options.detail == "high":
            return self.model.engine.family.fit != "pad"  # those models have one view only
        if self.options.sampler.shape == "square" and self.model.expects_square:
            return False  # that is what its other arms cut
        return self.locator != "generate" or self.model.writes_boxes

    @property
    def one_pass(self) -> bool:
        """The paper's "w/o CoT": one small view, and no zoom."""
        return self.locator == "none" and self.options.detail == "low"

    def applies_to(self, question: Question) -> bool:
        if self.true_box and question.box is None:
            return False
        return wants_answer(question) or (question.box is not None and self.locator != "none")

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


def wants_answer(question: Question) -> bool:
    """Referring expressions, and questions with a box alone, are only located."""
    return question.kind == "question" and bool(question.answers)
