"""Every prompt of infilling. The exemplars come first, so that an engine computes them once."""

from collections.abc import Sequence

from ...models.engine import Message
from .records import Foveation, Gap, Step

CAPTION = "Describe this image in one short sentence."

_STEP_CHARACTERS = 600  # of a neighbour's text
_LIST_CHARACTERS = 5000  # of a list of steps: with the exemplars, within a context of 2,048 tokens


def _few_shot(instruction: str, *exemplars: tuple[str, str]) -> tuple[Message, ...]:
    turns = [(Message.user(asked), Message.assistant(reply)) for asked, reply in exemplars]
    return (Message.system(instruction), *(message for turn in turns for message in turn))


_SUMMARY = _few_shot(
    "Summarize the steps in one sentence.",
    (
        "- We drove to the lake. (Picture: a red car by a pier)\n"
        "- Dad caught a trout. (Picture: a man and a boy in a boat)\n"
        "- Dinner was great. (Picture: a campfire)",
        "A father and his son go fishing at a lake and cook their catch on a campfire.",
    ),
    (
        "- Take off the wheel.\n- Patch the tube.\n- Pump up the tire.",
        "Instructions for fixing a flat bicycle tire with a patch and a pump.",
    ),
    (
        "- Mia was nervous. (Picture: a girl with a violin)\n"
        "- Everyone clapped. (Picture: a school hall)",
        "Mia overcomes her nerves and plays the violin at a school concert.",
    ),
)

_FOCUS = _few_shot(
    "List the main people, places and things of the summary.",
    (
        "A father and his son go fishing at a lake and cook their catch on a campfire.",
        "father, son, lake, fishing",
    ),
    (
        "Instructions for fixing a flat bicycle tire with a patch and a pump.",
        "fixing a flat tire, bicycle, patch",
    ),
    (
        "Mia overcomes her nerves and plays the violin at a school concert.",
        "Mia, violin, school concert",
    ),
)

_INFILL = _few_shot(
    "One step is missing between the first step and the last. Write it as one short sentence, "
    "in the same voice and tense. It must be a new action that neither step mentions.",
    (
        "Topic: father, son, lake, fishing\n"
        "First: We drove to the lake. (Picture: a red car by a pier)\n"
        "Last: Dad caught a trout. (Picture: a man and a boy in a boat)\n"
        "What comes in between?",
        "We rowed out and cast our lines.",
    ),
    (
        "Topic: fixing a flat tire, bicycle, patch\n"
        "First: Take off the wheel.\n"
        "Last: Patch the tube.\n"
        "What comes in between?",
        "Hold the tube under water to find the leak.",
    ),
    (
        "Topic: Mia, violin, school concert\n"
        "First: Mia was nervous. (Picture: a girl with a violin)\n"
        "Last: Everyone clapped. (Picture: a school hall)\n"
        "What comes in between?",
        "She took a deep breath and played every note.",
    ),
    (
        "Topic: finding a job, interview\n"
        "First: Send in your application.\n"
        "Last: Arrive early for the interview.\n"
        "What comes in between?",
        "Practice your answers to common questions.",
    ),
)

_STORY = _few_shot(
    "Continue the story with one sentence that tells the events given under Now.",
    (
        "Summary: A father and his son go fishing at a lake.\nTopic: father, son, lake\n"
        "Story so far: (nothing yet)\n"
        "Now:\n- We drove to the lake. (Picture: a red car by a pier)\n- We rowed out.",
        "We parked our red car by the pier and rowed out onto the lake.",
    ),
    (
        "Summary: Mia plays the violin at a school concert.\nTopic: Mia, violin\n"
        "Story so far: Mia's hands shook as she began to play.\n"
        "Now:\n- Everyone clapped. (Picture: a school hall)",
        "When the last note faded, the whole hall burst into applause.",
    ),
)

_INSTRUCTION = _few_shot(
    "Rewrite the Step as one clear instruction, with useful detail from the steps around it.",
    (
        "Summary: Instructions for fixing a flat bicycle tire.\nTopic: flat tire, patch\n"
        "Just before:\n- Find the leak.\nJust after:\n- Let the glue dry.\n"
        "Step: Patch the tube.",
        "Glue a patch over the leak in the tube, and let it dry.",
    ),
    (
        "Summary: Instructions for finding a job.\nTopic: job, interview\n"
        "Just after:\n- Note the closing date.\n"
        "Step: Read the listings.",
        "Read the job listings, and note when each one closes.",
    ),
)


def summary(steps: Sequence[Step], title: str | None) -> list[Message]:
    return _ask(_SUMMARY, _field("Title", title), _listed(steps))


def focus(summary: str) -> list[Message]:
    return _ask(_FOCUS, _line(summary))


def infill(gap: Gap, focus: str | None) -> list[Message]:
    before, after = _pair(gap.before), _pair(gap.after)
    ends = f"First: {before}\nLast: {after}\nWhat comes in between?"
    return _ask(_INFILL, _field("Topic", focus), ends)


def story(foveation: Foveation, past: Sequence[str], now: Sequence[Step]) -> list[Message]:
    so_far = " ".join(past[-8:]) or "(nothing yet)"
    return _ask(_STORY, _about(foveation), f"Story so far: {so_far}", f"Now:\n{_listed(now)}")


def instruction(
    foveation: Foveation, before: Sequence[Step], step: Step, after: Sequence[Step]
) -> list[Message]:
    sides = (("Just before", before), ("Just after", after))
    around = [f"{label}:\n{_listed(steps)}" for label, steps in sides if steps]
    return _ask(_INSTRUCTION, _about(foveation), *around, f"Step: {_pair(step)}")


def _ask(exemplars: Sequence[Message], *lines: str) -> list[Message]:
    return [*exemplars, Message.user("\n".join(line for line in lines if line))]


def _about(foveation: Foveation) -> str:
    return f"Summary: {foveation.summary}\nTopic: {foveation.focus}"


def _field(label: str, value: str | None) -> str:
    return f"{label}: {_line(value)}" if value else ""


def _listed(steps: Sequence[Step]) -> str:
    share = min(_STEP_CHARACTERS, _LIST_CHARACTERS // len(steps))
    return "\n".join(f"- {_pair(step, share)}" for step in steps)


def _pair(step: Step, characters: int = _STEP_CHARACTERS) -> str:
    """The paper's projection of a text-visual pair into text."""
    if not step.caption or step.caption == step.text:
        return _line(step.text, characters)
    caption = _line(step.caption, characters // 3).rstrip(".")
    return f"{_line(step.text, characters - len(caption))} (Picture: {caption})"


def _line(text: str, characters: int = _STEP_CHARACTERS) -> str:
    """On one line, a caller's text can't pose as another field of the prompt."""
    return " ".join(text.split())[:characters]
