"""From a model's reply to one clean sentence, and how much two sentences' words overlap."""

import re
from difflib import SequenceMatcher

_LABEL = re.compile(
    r"^(?:[-*•#>]+\s+|\d+[.)]\s+|(?:the )?(?:later|now|topic|summary|answer|caption|middle"
    r"|(?:missing |middle |next )?step(?: \d+| is)?|(?:in )?between):\s*)+",
    re.IGNORECASE,
)
# Some chat templates open the block in the prompt, and a reply may end before it is closed.
_THOUGHT = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL)
_PREAMBLE = re.compile(
    r"^(?:(?:sure(?: thing)?|certainly|of course|absolutely|ok(?:ay)?|all ?right|got it)"
    r"(?:[!.:]+(?: |$)|, (?=here)))*"
    r"(?:here(?:['’]s| is) [^:.!?]*\b(?:step|sentence|summary|topic|caption|instruction|between)"
    r"[^:.!?]*[:.!] ?|here you go[:.!] ?)?",
    re.IGNORECASE,
)
_PICTURE = re.compile(r"\s*\(Picture:[^)]*\)?")
_CAPTION_OPENING = re.compile(
    r"^(?:in )?th(?:is|e) (?:image|picture|photo),? (?:(?:I|we) can see|there (?:is|are)|shows) ",
    re.IGNORECASE,
)
_TITLES = r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt|vs))(?<!\bMrs)(?<!\b[ei]\.[ge])"
_SENTENCE_END = re.compile(rf"(?:{_TITLES}\.|[!?])[\"”']?(?=\s+[\"“]?[^\Wa-z\d])|[。\uff01\uff1f]")


def first_line(reply: str, cut: bool = False) -> str:
    """The reply without thoughts, a preamble, a label, quotation marks or the prompt's notation.

    A reply that was `cut` at its token limit also loses the sentence that it broke off in.
    """
    for raw in _THOUGHT.sub("", reply).replace("**", "").splitlines(keepends=True):
        line = _PICTURE.sub("", _LABEL.sub("", _PREAMBLE.sub("", " ".join(raw.split()))))
        line = re.sub(r'^["“]([^"“”]*)["”]?$', r"\1", line)
        if re.search(r"\w", line) and not line.endswith(":"):
            return _whole_sentences(line) if cut and not raw.endswith("\n") else line
    return ""


def first_sentence(reply: str, cut: bool = False) -> str:
    line = first_line(reply, cut)
    end = _SENTENCE_END.search(line)
    return line[: end.end()] if end else line


def _whole_sentences(line: str) -> str:
    ends = _SENTENCE_END.finditer(f"{line} A")  # an end is known by the capital that follows
    return line[: max((end.end() for end in ends), default=0)]


def caption_in(reply: str) -> str:
    """Its first sentence, without the opening that would make all captions alike."""
    caption = _CAPTION_OPENING.sub("", first_sentence(reply))
    return caption[:1].upper() + caption[1:]


def overlap(text: str, other: str) -> float:
    """The share of their words that the two have in common, in order."""
    return SequenceMatcher(None, _words(text), _words(other), autojunk=False).ratio()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
