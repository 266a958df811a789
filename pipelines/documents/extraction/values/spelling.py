"""One spelling for characters that mean the same."""

import unicodedata

import regex

# Direction marks and soft hyphens take no room on the page.
UNSEEN = "\u200b\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069\xad\ufeff"
FIXED_SPACE = "\xa0"

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_SAME: dict[int, str] = {
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
    **dict.fromkeys(map(ord, "\u2007\u2008\u2009\u200a\u202f"), FIXED_SPACE),
    **dict.fromkeys(map(ord, "\t\n\r\u2002\u2003\u2004\u2005\u2006\u3000"), " "),
    **dict.fromkeys(
        map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212△▲"), "-"
    ),  # the last are Japan's
    **dict.fromkeys(map(ord, "\u2018\u2019\u02bc\xb4\u066c"), "'"),
    **dict.fromkeys(map(ord, UNSEEN), ""),
    0x060C: ",",
    0xFFE5: "¥",
}


def plain(text: str) -> str:
    """With ASCII's digits and punctuation. Only the `UNSEEN` characters change its length."""
    return regex.sub(r"[^\D0-9]", lambda digit: _digit(digit[0]), text.translate(_SAME))


def _digit(digit: str) -> str:
    return str(unicodedata.decimal(digit, "?"))


def folded(text: str) -> str:
    """Without case or accents. The vowel signs of other scripts are no accents."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("\u0131", "i"))
    return regex.sub("[\u0300-\u036f]", "", letters)


def words_in(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(folded(text)))
