"""What a question needs of a page. The wording is read as English; any other is taken as open."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, Self

from ..pages.matcher import FUNCTION_WORDS, is_like
from ..pages.words import Layout, Run, spaced, tokens_of
from .shapes import Kind

# A count may be printed or not. Sums, comparisons and yes or no are worked out.
Way = Literal["printed", "counted", "worked_out", "seen"]

MOST_PARTS = 4
_LONGEST = 500  # characters of a question that are looked at

_WAYS: dict[Way, str] = {
    "seen": r"\b(?:colou?r\w*|shape|material|wearing|holding|doing|looks? like)\b"
    r"|^(?:please )?(?:describe|summari[sz]e|explain|translate|transcribe|write an?|caption)\b",
    "worked_out": r"^(?:is|are|was|were|does|did|has|have|do|can|could)\b(?! (?:you|i)\b)|^why\b"
    r"|\b(?:sum of|combined|altogether|together|add(?:ed)? up|average|difference|minus|plus|than"
    r"|twice|half of|compare\w*|(?:cheap|high|low|earli)(?:er|est)(?! (?:left|right))"
    r"|(?:more|most|less|least) expensive|costs? (?:more|less|the most|the least))\b|% of\b",
    "counted": r"\bhow many\b",
}
_KINDS: dict[Kind, str] = {  # the first that matches
    "email": r"e-?mail(?: address)?",
    "web": r"web ?site(?: address)?|web (?:address|page)|url",
    "phone": r"(?:(?:tele)?phone|fax)(?: number)?(?! (?:is|called))|(?:mobile|contact) number",
    "address": r"(?<!ip )(?<!mac )address|^where .* (?:located|based|live)",
    "time": r"time",
    "date": r"date|what day",
    "moment": r"^(?:\w+ )?when (?:is|was|were|does|did|do|must|will).*",
    "number": r"number|no\.|id|code|how many.*|percent\w*|rate|year",
    "amount": r"how much (?:\w+ (?=was|did))?(?:is|are|was|were|do|does|did|will|must|money)\b"
    r"(?!.* weigh).*"
    r"|amount|prices?|costs?|fees?|(?:sub)?total",
    "name": r"(?:sur)?names?|company|organi[sz]ation|brand|title|called",
}
# What may follow the noun that says the kind. After "total", "weight" says another.
_HEAD_END = (
    rf"(?=\W*$| (?:{'|'.join(sorted(FUNCTION_WORDS))}|due|paid|sent|shown|\w+(?:ed|able|ly))\b)"
)
ASIDES = FUNCTION_WORDS | set(
    tokens_of(
        "according any appears can displayed image listed many me mentioned much page photo "
        "picture please printed s say says see seen shown tell visible written"
    )
)
# What is due or owed may be only a balance, so it is not asked for by these.
_TOTALS = frozenset(tokens_of("total amount grand final pay bill spend spent everything overall"))
_FIRMS = frozenset(
    tokens_of(
        "company business firm organisation organization seller vendor merchant shop "
        "store issuer issued"
    )
)
# Beside those, these name nothing more than the page itself and whoever made it.
_OF_THE_TOTAL = frozenset(tokens_of("receipt invoice customer cost"))
_OF_THE_FIRM = frozenset(tokens_of("receipt invoice document name made sale"))
_OF_THE_ADDRESS = frozenset(tokens_of("address postal located"))
_NO_FIRM = re.compile(r"\b(?:where|why|whom|(?:issued|made|sold)(?: out)? (?:to|for))\b", re.I)
_NO_FIGURE = re.compile(
    r"^(?:\w+ )?(?:who\w*|where|which|how (?:do|does|did|is|are|was|were|can))\b"
)
_SETTING = re.compile(r"\b(?:in|on|from) (?:the|this) ")
_AND = re.compile(r",? and (?=(?:the|its|their|what|when|who|where|how|which) )")
_ANY_AND = re.compile(r",? and |, ")


@dataclass(frozen=True)
class Need:
    question: str
    way: Way
    kind: Kind | None
    subject: frozenset[str]  # the words that may be printed as its label
    setting: frozenset[str]  # those that say where to look, as in "on this form"
    # A photo of the world. Its words have no labels or layout, and OCR misses many of them.
    is_scene: bool = False

    @classmethod
    def of(
        cls, question: str, layout: Layout, is_about_thing: bool = False, is_scene: bool = False
    ) -> Self:
        plain = _asking_sentence(question)
        subject, *settings = _SETTING.split(plain)
        if not set(tokens_of(subject)) - ASIDES:
            subject, settings = plain, []
        words = frozenset(tokens_of(subject)) - ASIDES
        setting = frozenset(tokens_of(" ".join(settings))) - ASIDES - words
        way = _way(plain, layout, is_about_thing)
        return cls(question, way, _kind(subject), words, setting, is_scene)

    @property
    def may_be_printed(self) -> bool:
        return self.way in ("printed", "counted")

    @property
    def may_be_figure(self) -> bool:
        return self.may_be_printed and not _NO_FIGURE.search(_asking_sentence(self.question))

    @property
    def is_for_total(self) -> bool:
        """Of the whole page, unlike "the total tax"."""
        is_plain = self.subject <= _TOTALS | _OF_THE_TOTAL
        return self.kind == "amount" and is_plain and not self.subject.isdisjoint(_TOTALS)

    @property
    def is_for_firm(self) -> bool:
        is_named = self.kind in (None, "name") and not self.subject.isdisjoint(_FIRMS)
        return is_named and not _NO_FIRM.search(self.question[-_LONGEST:])

    @property
    def is_for_issuer(self) -> bool:
        """Whether it asks who or where the page is from."""
        if self.kind == "address":
            return self.subject <= _FIRMS | _OF_THE_ADDRESS
        return self.is_for_firm and self.subject <= _FIRMS | _OF_THE_FIRM

    @property
    def particulars(self) -> set[str]:
        """The words of its subject that say more than its kind: "due", in "the due date"."""
        pattern = _KINDS[self.kind].replace(".*", "") if self.kind else "$"
        named = tokens_of(" ".join(re.findall(pattern, self.question.lower())))
        return {word for word in self.subject if len(word) > 1}.difference(named)

    def missing_from(self, layout: Layout) -> list[str]:
        """Its particulars that the page lacks. OCR misses too many of a scene's to tell.

        A page has its total and its issuer whatever words they are asked for in.
        """
        if self.is_scene or self.is_for_total or self.is_for_issuer:
            return []
        printed = {token.text for token in layout.tokens}
        return [cue for cue in self.particulars if not any(is_like(word, cue) for word in printed)]

    def is_of_another(self, layout: Layout) -> bool:
        """Whether it names a year or a number that the page lacks."""
        return any(map(str.isdigit, self.missing_from(layout)))

    def is_echoed_by(self, words: list[str]) -> bool:
        """Words that only repeat the question are its label, unless it offers a choice."""
        return self.subject.issuperset(words) and " or " not in self.question

    def named_in(self, layout: Layout) -> list[Run]:
        """The lines that have words of its subject, those with the rarest first."""
        having = [
            [run for run in layout.runs if any(is_like(token.text, word) for token in run.tokens)]
            for word in sorted(self.subject)
        ]
        weights: dict[Run, float] = defaultdict(float)
        for runs in having:
            for run in runs:
                weights[run] += 1 / len(runs)
        return sorted(weights, key=lambda run: -weights[run])

    def parts(self, layout: Layout) -> list[Self]:
        """One for each thing in "the prices of the lamp and the chair", or else itself."""
        lead = re.match(
            r"(?i)\s*what (?:is|are|was|were) (?:the \w+(?: \w+)? (?:of|for) )?", self.question
        )
        if not lead or self.way != "printed" or len(self.question) > _LONGEST:
            return [self]
        rest = self.question[lead.end() :].strip().rstrip("?.")
        is_plural = re.search(r"(?i)\b(?:are|were)\b", lead[0]) and " and " in rest
        things = (_ANY_AND if is_plural else _AND).split(rest)
        joint = re.search(r"\w+ and \w+", rest)  # a name, if the page has it too
        if not 1 < len(things) <= MOST_PARTS or (joint and _is_name(joint[0], layout)):
            return [self]
        asks = re.compile(r"(?i)(?:what|when|who|where|how|which) ").match
        return [
            self.of(f"{each}?" if asks(each) else f"{lead[0]}{each}?", layout, False, self.is_scene)
            for each in things
        ]


def _asking_sentence(question: str) -> str:
    """Without the context before it and the instructions after it."""
    text, mark, rest = " ".join(question.lower().split()).rpartition("?")
    sentences = re.split(r"(?<=\w{4})[.?!] ", text[-_LONGEST:] if mark else rest[:_LONGEST])
    return sentences[-1 if mark else 0]


def _way(question: str, layout: Layout, is_about_thing: bool) -> Way:
    """A word such as "colour" or "average" that the page prints too is a label."""
    for way, pattern in _WAYS.items():
        if way == "counted" and is_about_thing:
            break
        if match := re.search(pattern, question):
            is_label = match.start() > 0 and way != "counted" and _is_printed(match[0], layout)
            return "printed" if is_label and match[0] not in ("than", "together") else way
    return "seen" if is_about_thing else "printed"


def _kind(subject: str) -> Kind | None:
    """By the words before "of", if they tell: the price of a phone is no phone number."""
    if subject.startswith(("who ", "who's ")):
        return "name"
    for words in (re.split(r" (?:of|for) ", subject)[0], subject):
        for kind, pattern in _KINDS.items():
            if re.search(rf"\b(?:{pattern}){_HEAD_END}", words):
                return kind
    return "name" if subject.startswith("whose ") else None


def _is_name(joint: str, layout: Layout) -> bool:
    return any(_is_printed(each, layout) for each in (joint, joint.replace(" and ", " & ")))


def _is_printed(words: str, layout: Layout) -> bool:
    return spaced(words) in f" {' '.join(token.text for token in layout.tokens)} "
