"""Which of a reply's boxes is its answer, and what the model thought on the way there."""

import re

NUMBER = r"\s*(-?(?:\d+(?:\.\d+)?|\.\d+))\s*"
BRACKETED = re.compile(rf"\[{NUMBER},{NUMBER},{NUMBER},{NUMBER}\]")

# What stands just before a box and belongs to it.
_LEAD_IN = re.compile(
    r"""(?:
        [\s\[{] | ```(?:json)? | CoT\ BBox:
        | ["']bbox_2d["']: | ["']label["']:\s*["'][^"\n]{0,200}?["'],
        | <ref>[^<]*</ref> | <\|object_ref_start\|>[^<]*<\|object_ref_end\|>
        | <answer> | <box> | <\|box_start\|> | <\|begin_of_box\|>
    )+""",
    re.VERBOSE,
)
_BEGUN_BOX = re.compile(r"[\[(]\s*(?:[\d.]+\s*(?:,|$)|$)")
_THOUGHT_MARKS = re.compile(r"</?think>|</?answer>|^\s*Reasoning steps:")


def final_box(reply: str, pattern: re.Pattern[str], marker: str = "") -> re.Match[str] | None:
    """The first box of an answer that is a list of them, or the last of one that argues for it."""
    # A chat template may have opened the thinking, so that the reply only closes it.
    _, _, answer = reply.rpartition("</think>")
    if "<think>" in answer:
        return None
    start = len(reply) - len(answer) + max(answer.find(marker), 0)
    boxes = list(pattern.finditer(reply, start))
    if not boxes:
        return None
    if not _without_lead_in(reply[start : boxes[0].start()]):
        return boxes[0]
    # If the conclusion broke off, a box that was mentioned in passing must not stand in for it.
    return None if _BEGUN_BOX.search(reply, boxes[-1].end()) else boxes[-1]


def words(preamble: str) -> str:
    """The text before a box, without the markup of thinking or of the box."""
    parts = _THOUGHT_MARKS.split(_without_lead_in(preamble))
    return "\n".join(filter(None, map(str.strip, parts)))


def _without_lead_in(text: str) -> str:
    # Anchoring the pattern with `$` would take seconds on a reply that is stuck on white space.
    return _LEAD_IN.sub(lambda run: "" if run.end() == len(text) else run[0], text)
