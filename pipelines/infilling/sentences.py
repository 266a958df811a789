"""From a model's reply to one clean sentence, and how much two sentences' words overlap."""

import re
from difflib import SequenceMatcher

_LABEL = re.compile(
    r"^(?:[-*•#>]+\s+|\d+[.)]\s+|(?:the )?(?:later|now|topic|summary|answer|caption|middle"
    r"|(?:missing |middle |next )?step(?: \d+| is)?|(?:in )?between):\s*)+",
    re.IGNORECASE,
)
_PICTURE = re.compile(r"\s*\(Picture:[^)]*\)?")
_CAPTION_OPENING = re.compile(
    r"^(?:in )?th(?:is|e) (?:image|picture|photo),? (?:(?:I|we) can see|there (?:is|are)|shows) ",
    re.IGNORECASE,
)
_TITLES = r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt|vs))(?<!\bMrs)(?<!\b[ei]\.[ge])"
_SENTENCE_END = re.compile(rf"(?:{_TITLES}\.|[!?])[\"”']?(?=\s+[\"“]?[^\Wa-z\d])|[。\uff01\uff1f]")


def first_line(reply: str) -> str:
    """The reply without a preamble, a label, quotation marks or the prompt's own notation."""
    for raw in reply.replace("**", "").splitlines():
        line = _PICTURE.sub("", _LABEL.sub("", " ".join(raw.split())))
        line = re.sub(r'^["“]([^"“”]*)["”]?$', r"\1", line)
        if re.search(r"\w", line) and not line.endswith(":"):
            return line
    return ""


def first_sentence(reply: str) -> str:
    line = first_line(reply)
    end = _SENTENCE_END.search(line)
    return line[: end.end()] if end else line


def caption_in(reply: str) -> str:
    """Its first sentence, without the opening that would make all captions alike."""
    caption = _CAPTION_OPENING.sub("", first_sentence(reply))
    return caption[:1].upper() + caption[1:]


def overlap(text: str, other: str) -> float:
    """The share of their words that the two have in common, in order."""
    return SequenceMatcher(None, _words(text), _words(other), autojunk=False).ratio()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
