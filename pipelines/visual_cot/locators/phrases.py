"""What an English question or referring expression names: a thing, its label, and which one."""

import re
from collections.abc import Callable

from ...boxes import Box

_IS = r"(?:\s(?:is|are|was|were)|['’]s)"
_LOOKS = r"(?:colou?rs?|shape|pattern|material|breed)"
_DOING = "doing|holding|wearing|carrying|eating|drinking|riding|playing|pulling|looking|made"
_DOING += "|sitting|standing|lying"
_BESIDE = "on|in|at|inside|under|behind|beside|near|above|below|next to"
_ABOUT_LOOKS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_LOOKS} of (.+)",
        rf"\b(?:what|which) {_LOOKS}{_IS} (.+)",
        rf"\b(?:what|which) {_LOOKS} (.+?)(?:{_IS}| do| does) ",
        rf"\b(?:what|where){_IS} (.+?) (?:{_DOING})\b",
        r"\bwhat (?:does|do) (.+?) look like",
    )
]
# These are asked of a document's contents too.
_ABOUT_PLACE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\bhow many (.+?)(?: are (?:there|visible|{_DOING}|{_BESIDE})\b| (?:can|do) you see)",
        r"\bhow many (\w+|(?!are |were )\w+ \w+(?= are))(?: are)?$",
        rf"\bwhere{_IS} (?!.* (?:from|to|\w+[^e]ed|held|made|sent|sold)\b)(.+)",
        rf"\bwhat{_IS} (?:{_BESIDE}) (.+)",
    )
]
_PRINTED = re.compile(
    r"\b(?:receipt|invoice|bill|form|document|report|page|chart|list|menu|order|sign|label|text|"
    r"word|letter|line|row|column|section|title|name|number|date|total|amount|price|tax|address|"
    r"company|shop|store|office|item|unit|employee|customer|share|point|calorie|gram|percent|"
    r"dollar|year|month|week|day|night|hour|minute|second|mile|written|printed|listed)s?\b",
    re.IGNORECASE,
)
_PICTURE = r"(?:the|this) (?:image|picture|photo|photograph|scene|screen|screenshot|page)"
_IN_PICTURE = re.compile(rf"(?:^| )(?:(?:in|on|of) )?{_PICTURE}$", re.IGNORECASE)
_NO_THING = re.compile(r"(?:it|this|that|these|those|they|he|she)?", re.IGNORECASE)
_GRAMMAR = re.compile(
    r"\b(?:what|which|who|whose|where|when|why|how|many|much|is|are|was|were|do|does|did|can|"
    rf"there|this|that|these|those|it|you|see|a|an|the|any|(?:kind|type|{_LOOKS})(?: of)?)\b"
    r"(?:['’]s)?",
    re.IGNORECASE,
)
_ARTICLE = re.compile(r"^(?:the|an?|this|that|these|those|all(?: the)?|every) ", re.IGNORECASE)

_WIDGET = r"(?:button|link|field|label|tab|menu(?: item)?|option|check ?box|heading|text|word)s?"
_QUOTED = r"[\"“'‘](.+)[\"”'’]"
_LABELS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:{_WIDGET} )?{_QUOTED}(?: \w+)?$",
        rf"\w+ (?:labell?ed|named|marked|titled|saying|that (?:says|reads)) (?:{_QUOTED}|(.+))",
        # In "blue Save button", the capital shows where the label begins.
        rf"(?-i:(?:[a-z]+ )+(?=[A-Z]))?(.+?) (?:text |radio )?{_WIDGET}(?: (?:{_BESIDE}) .+)?$",
        r"(?:words?|label|heading) (?!(?:on|of|in|at) )(.+)",
    )
]

# For each word, what is least in the box that it picks.
_SIDES: dict[str, Callable[[Box], float]] = {
    "left": lambda box: box.center[0],
    "right": lambda box: -box.center[0],
    "top|upper": lambda box: box.center[1],
    "bottom|lower": lambda box: -box.center[1],
    "largest|biggest": lambda box: -box.area,
    "smallest": lambda box: box.area,
}
_SIDE = rf"(?:(?:{'|'.join(_SIDES)})(?:-?most)?\b[ -]?){{1,2}}"
_WHICH = re.compile(rf"^{_SIDE}(?=\w)| (?:on|at|in|to) the (?:far )?{_SIDE}(?:side|corner)?$")

_LONGEST = 300  # characters; no thing's name is longer, and the patterns backtrack


def thing_asked_about(question: str) -> str | None:
    """The thing whose looks, count or place is asked for. None for printed text or a value."""
    question = _plain(question)
    patterns = _ABOUT_LOOKS if _PRINTED.search(question) else _ABOUT_LOOKS + _ABOUT_PLACE
    for pattern in patterns:
        if match := pattern.search(question):
            thing = name_in(match[1])
            return None if _NO_THING.fullmatch(thing) else thing
    return None


def content_words(question: str) -> str:
    return " ".join(_GRAMMAR.sub("", _plain(question)).split())


def name_in(expression: str) -> str:
    """Without its article, and without "in this photo"."""
    return _ARTICLE.sub("", _plain(expression))


def label_in(name: str) -> str | None:
    """The words that a button, a link or the like would bear."""
    match = next(filter(None, (pattern.match(name) for pattern in _LABELS)), None)
    return match and next(filter(None, match.groups()))


def which_of(name: str) -> tuple[str, Callable[[Box], float] | None]:
    """The name without "left", "largest" or the like, and what is least in the box they pick."""
    if not (match := _WHICH.search(name)):
        return name, None
    keys = [key for words, key in _SIDES.items() if re.search(words, match[0])]
    return _WHICH.sub("", name, count=1), lambda box: sum(key(box) for key in keys)


def _plain(text: str) -> str:
    first = re.split(r"[?\n]", text.strip()[:_LONGEST])[0]
    return _IN_PICTURE.sub("", " ".join(first.split()).rstrip(".! "))
