"""What values of a few kinds look like, on any page."""

import re
from typing import Literal

Kind = Literal[
    "email", "web", "phone", "address", "date", "time", "moment", "amount", "number", "name"
]

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
# OCR may run a date into the time after it, so a year can end where a time begins.
_YEAR = r"(?:(?:19|20)\d\d(?!:\d)|\d\d)(?:(?!\d)|(?=\d\d?:\d\d))"
_WHOLE = (
    r"(?:\d{1,3}(?:[ \xa0\u202f]\d{3})+,|(?:\d{1,3}(?:[,.'’]\d{2,3})+|\d+)[.,])"  # to its point
)
_PATTERNS: dict[Kind, str] = {
    "email": r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "web": r"(?<![\w@.-])(?:https?://|www\.)\S*[\w/]|(?<![\w@.-])[\w-]{2,}\.(?:com|org|net)\b",
    "phone": r"(?<![\w.-])\+?\(?\d(?:[ ().-]{0,2}\d){6,14}(?!\d)",
    "date": rf"(?<!\d)(?:(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d(?!\d:)"
    rf"|[0-3]?\d([-/.])[0-3]?\d\2{_YEAR}|{_DAY}[-/., ]{{0,2}}(?:of )?{_MONTH}[-/., ]{{0,2}}{_YEAR}"
    rf"|{_MONTH} ?{_DAY},? ?(?:19|20)\d\d)",
    "time": r"(?<![\d:])[0-2]?\d:[0-5]\d(?::[0-5]\d)?(?: ?[ap]\.?m\b)?",
    "amount": rf"(?:(?<![\d.,/-]){_WHOLE}\d\d(?![\d%]|[./]\d)"
    r"|(?<=[$€£¥₹])\.?\d+(?:[,.]\d+)*|(?<![\d.,])\d+(?:[,.]\d+)*(?= ?[€£]))"
    r"(?: (?:thousand|[mb]illion)\b|(?:[km]|bn)\b)?",
}
_PATTERNS["moment"] = f"{_PATTERNS['date']}|{_PATTERNS['time']}"
SHAPES = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _PATTERNS.items()}

# Beside the name of a place: digits alone, or the British and Canadian forms.
POSTCODE = re.compile(
    r"(?<![\d.-])\d{4,6}[ ,.]{0,2}[^\W\d]{3}|[^\W\d]{2}[ ,.]{1,2}\d{5,6}(?![\d-])"
    r"|\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d]\b"
)
LEGAL_FORM = re.compile(
    r"(?:[ ,.&]{0,4}(?<![^\W\d])(?:ltd|limited|llc|llp|plc|inc|corp|corporation|co|company"
    r"|gmbh|ag|kg|sarl|sas|s\.a|s\.l|srl|b\.?v|n\.?v|pty|pte|pvt|sdn|bhd|berhad|s/b"
    r"|enterprises?|trading|group|holdings)\b(?: ?\(\w+\))?)+",
    re.IGNORECASE,
)
REGISTRATION = re.compile(r"\d{6}")  # a firm's number
_HOUSE = re.compile(r"\d\w?[ ,.]{1,2}[^\W\d]{3,}[ ,.]|[^\W\d]{4}\.? \d{1,4}\w?\b")
_NUMBERED = re.compile(r"(?i)\bn[or]\.? ?:(?= ?[\w./-]{1,8},)")  # "Unit No: 4, Mill Lane"
_LONG_NUMBER = re.compile(r"\d(?:-?\d){6}|\d{6}-?[A-Z]\b|\d-\d{3,4} \d{3}")


def has_shape(text: str, kind: Kind | None) -> bool:
    """Whether it is one such value, with at most a sign or a short unit."""
    if kind in SHAPES:
        match = SHAPES[kind].search(text)
        rest = text[: match.start()] + text[match.end() :] if match else ""
        is_bare = sum(map(str.isalpha, rest)) <= (3 if kind == "amount" else 0)
        return bool(match) and is_bare and not any(map(str.isdigit, rest))
    if kind == "address":
        return bool(POSTCODE.search(text) or _HOUSE.search(text)) and not SHAPES["amount"].search(
            text
        )
    digits, letters = sum(map(str.isdigit, text)), sum(map(str.isalpha, text))
    if kind == "number":
        return 3 * digits >= letters and digits > 0 and not SHAPES["date"].search(text)
    return kind == "name" and letters > max(4 * digits, 2) and ":" not in text


def is_field(line: str) -> bool:
    """Whether a line holds a value of its own, and so is no part of a name or an address."""
    kinds: tuple[Kind, ...] = "email", "web", "date", "amount"
    has_value = any(SHAPES[kind].search(line) for kind in kinds)
    return has_value or ":" in _NUMBERED.sub("", line) or bool(_LONG_NUMBER.search(line))


def ends_as_firm(line: str) -> bool:
    """But for a number or an aside. "Enterprise Way" and "Denver, CO 80014" don't."""
    rests = (line[form.end() :].partition("(")[0] for form in LEGAL_FORM.finditer(line))
    return any(REGISTRATION.search(rest) or not any(map(str.isalnum, rest)) for rest in rests)
