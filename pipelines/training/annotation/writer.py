"""The paper's linguistic annotator: questions with their answers, and reasoning steps."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ....models.engine import Decoding, Engine, Message, complete
from ....models.ocr import Line
from ...datasets import Draft, Thing
from ...evaluation.judge import quoted
from .scenes import ids_in, named_in, without_ids

MAX_SHOWN = 3000  # characters each of captions, text and objects in a prompt

_ABOUT_TEXT = (
    "You write questions about an image for someone who will look at it closely. You are told "
    "what it shows. Each question asks for one detail, and does not contain its answer. Each "
    "answer is a few words, copied exactly from the text in the image."
)
_TEXT_EXAMPLE = (
    'Text in the image: ["Harbour Lights Festival", "Doors open 19:30", "Tickets £12"]\n'
    "Write 2 questions.",
    "Question: What is the name of the festival?\nAnswer: Harbour Lights\n"
    "Question: When do the doors open?\nAnswer: 19:30",
)
_ABOUT_OBJECTS = (
    "You write questions about an image for someone who will look at it closely. You are told "
    "what it shows, with the smallest objects first. Each question is about one small object, "
    "and does not contain its answer. Each answer is that object's name, or a word about it."
)
_OBJECTS_EXAMPLE = (
    'Captions: ["A girl in a red hat holds a spoon."]\n'
    'Objects: ["spoon", "red hat", "girl: holding spoon, wearing hat"]\nWrite 2 questions.',
    "Question: What is the girl holding?\nAnswer: spoon\n"
    "Question: What colour is the hat?\nAnswer: red",
)
_REASONING = (
    "You explain how to find the answer to a question about an image. You are told what it "
    "shows. Write short numbered steps that say where to look, as if you saw only the image. "
    "Do not state the answer."
)
_REASONING_EXAMPLE = (
    'Objects: ["wooden desk: to the left of woman", "woman"]\n'
    'Question: "What is the desk left of the woman made of?"\n'
    'Program: ["select: woman", "relate: desk,to the left of,s", "query: material"]\n'
    'Answer: "wood"',
    "1. Find the woman.\n2. Look for the desk to her left.\n3. Check what that desk is made of.",
)

_PAIR = re.compile(
    r"^[\W\d]*Q(?:uestion)?[ \d]*:[ *]*(\S.*?)[\s*-]+A(?:nswer)?[ \d]*:[ *]*(\S.*)$",
    re.IGNORECASE | re.MULTILINE,
)
_STEP = re.compile(r"^[ *]*(?:Step )?\d+[.):][ *]+(\S.*)$", re.MULTILINE)


async def write_questions(
    writer: Engine, draft: Draft, lines: Sequence[Line], count: int
) -> list[tuple[str, str]]:
    """Up to `count` questions with their answers: about objects if there are any, or else text."""
    told = _listed("Captions", draft.captions)
    if draft.scene:
        rules, example = _ABOUT_OBJECTS, _OBJECTS_EXAMPLE
        told += _objects(sorted(draft.scene, key=lambda thing: thing.box.area), draft.scene)
    else:
        rules, example = _ABOUT_TEXT, _TEXT_EXAMPLE
        told += _listed("Text in the image", (line.text for line in lines))
    request = f"{told}Write {count} question{'s' * (count > 1)}."
    reply = await _reply(writer, rules, example, request, max_tokens=16 + 48 * count)
    pairs = {question: answer.strip(' *"“”') for question, answer in _PAIR.findall(reply)}
    return list(pairs.items())[:count]


async def write_thought(writer: Engine, draft: Draft) -> str | None:
    """The steps on one line, as the data set's `thought` has them."""
    ids = {each for step in draft.program for each in ids_in(step)}
    ids |= {thing.id for thing in named_in(f"{draft.text} {draft.answers[0]}", draft.scene)}
    request = (
        _objects(sorted(draft.scene, key=lambda thing: thing.id not in ids), draft.scene)
        + f"Question: {quoted(draft.text)}\n"
        + _listed("Program", map(without_ids, draft.program))
        + f"Answer: {quoted(draft.answers[0])}"
    )
    steps = _STEP.findall(await _reply(writer, _REASONING, _REASONING_EXAMPLE, request, 256))
    return " ".join(f"{n}. {step}" for n, step in enumerate(dict.fromkeys(steps), 1)) or None


async def _reply(
    writer: Engine, rules: str, example: tuple[str, str], request: str, max_tokens: int
) -> str:
    """Its whole lines. The rules are in the first turn, since some templates have no system's."""
    messages = [
        Message.user(f"{rules}\n\n{example[0]}"),
        Message.assistant(example[1]),
        Message.user(request),
    ]
    reply = await complete(writer, messages, Decoding(max_tokens=max_tokens))
    return reply.text.rpartition("\n")[0] if reply.finish_reason == "length" else reply.text


def _objects(things: Sequence[Thing], scene: Sequence[Thing]) -> str:
    names = {thing.id: thing.name for thing in scene}

    def described(thing: Thing) -> str:
        links = (f"{how} {names[other]}" for how, other in thing.relations if other in names)
        related = ", ".join(list(dict.fromkeys(links))[:8])
        return " ".join((*thing.attributes, thing.name)) + (f": {related}" if related else "")

    return _listed("Objects", map(described, things))


def _listed(label: str, texts: Iterable[str]) -> str:
    """In JSON, so that nothing in a user's text can pass for a line of the prompt."""
    texts = [text[:MAX_SHOWN] for text in texts]
    ends = accumulate(map(len, texts))
    shown = [text for text, end in zip(texts, ends, strict=True) if end <= MAX_SHOWN]
    return f"{label}: {quoted(shown)}\n" if shown else ""
