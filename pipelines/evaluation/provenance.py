"""What a run was made with: all that someone needs to get its scores again."""

import importlib.metadata
from dataclasses import dataclass
from typing import Any, Self

from PIL import Image

from ...models.engine import Engine, Message, Picture
from ..boxes import Box
from ..visual_cot import Step
from ..visual_cot.conversation import Conversation
from ..visual_cot.dialects.dialect import BRIEF
from ..visual_cot.layouts import layout_for
from ..visual_cot.locators.generate import GENERATE
from .arms import Arm

VERSION = importlib.metadata.version("viscot-server")
_QUESTION = "{question}"


@dataclass(frozen=True)
class Weights:
    name: str
    revision: str | None

    @classmethod
    def of(cls, engine: Engine) -> Self:
        return cls(engine.name, engine.revision)

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}" if self.revision else self.name


@dataclass(frozen=True, kw_only=True)
class ArmSetup:
    options: dict[str, Any]  # as the request gave them
    locator: str  # what `auto` came to
    model: Weights
    dialect: str
    least_crop: int
    prompts: dict[str, str]

    @classmethod
    def of(cls, arm: Arm, options: dict[str, Any]) -> Self:
        dialect, traits, prompts = arm.plan.model.dialect, arm.plan.traits, {}
        if traits.writes_box:
            ask = dialect.ask_reasoned_box if arm.options.reasoning else dialect.ask_box
            prompts = {"box": ask(_QUESTION), "expression": dialect.ask_expression("{expression}")}
        if traits.drafts and not arm.options.reasoning:
            prompts = {"draft": BRIEF}
        return cls(
            options=options,
            locator=arm.plan.name,
            model=Weights.of(arm.model.engine),
            dialect=dialect.name,
            least_crop=arm.options.sampler.min_size or dialect.least_crop,
            prompts=prompts | {"answer": _answering_turns(arm)},
        )


@dataclass(frozen=True, kw_only=True)
class Setup:
    version: str  # of viscot-server
    model: Weights
    seed: int
    judge: Weights | None
    judge_prompt: str | None
    arms: dict[str, ArmSetup]


def _answering_turns(arm: Arm) -> str:
    """Laid out by the code that serves them, so that the record can't drift from it."""
    image, box = Image.new("RGB", (1, 1)), Box(0, 0, 1, 1)
    steps = [Step(GENERATE.name, 0, box, box, image, raw="{box}")] if arm.plan.locator else []
    conversation = Conversation.of([Message.user(Picture(image), _QUESTION)])
    turns = layout_for(arm.plan.model, conversation, arm.options.brief).turns(steps)
    return "\n".join(
        f"{turn.role}: " + "".join(p if isinstance(p, str) else "<image>" for p in turn.parts)
        for turn in turns
    )
