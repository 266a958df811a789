"""The times of day in a line."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import time, timedelta, timezone

import regex

_HALF = r"(?P<half>[ap])\.? ?m(?!\p{L})\.?"
_TIME = regex.compile(
    rf"""
    (?:(?P<morning>午前|上午|오전)\ ?|(?P<afternoon>午後|下午|晚上|오후)\ ?)?
    (?:(?<![\d:]|\d[.,])|(?<=[-/.](?:19|20)\d\d,?))
    (?P<h>[0-2]?\d)
    (?: :(?P<m>[0-5]\d) (?::(?P<s>[0-5]\d)(?:\.(?P<fraction>\d{{1,9}}))?)? (?!:?\d)
      | \ ?h\ ?(?P<m>[0-5]\d)(?![.,]?\d)
      | \ ?[時时点시](?![間间간])(?:\ ?(?P<m>[0-5]?\d)\ ?[分분](?:\ ?(?P<s>[0-5]?\d)\ ?[秒초])?)?
      | (?:\.(?P<m>[0-5]\d))?(?=\ ?(?:[ap]\.?\ ?m|uhr)(?!\p{{L}}))
    )
    (?:\ ?{_HALF})?
    (?:\ ?(?P<utc>Z|UTC|GMT)(?!\p{{L}}))?
    # Without seconds or a zone's name before it, a minus begins the end of a range.
    (?:(?P<sign>\ ?\+|(?(utc)-|(?(s)\ ?-|(?!))))
       (?P<hours>0\d|1[0-4]|(?(utc)\d|(?!)))(?::?(?P<minutes>00|30|45))?(?![.,:]?\d))?
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


@dataclass(frozen=True)
class Timed:
    start: int
    end: int
    time: time  # with a zone only where the page gives its offset


def times_in(line: str) -> Iterator[Timed]:
    """`line` is `plain`, and has one kind of space."""
    for match in _TIME.finditer(line):
        hour, half = int(match["h"]), (match["half"] or "").lower()
        is_late = half == "p" or bool(match["afternoon"])
        if (half or is_late or match["morning"]) and hour <= 12:
            hour = hour % 12 + 12 * is_late
        offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if "-" in (match["sign"] or "") else offset)
        if hour < 24:
            micro = int((match["fraction"] or "").ljust(6, "0")[:6])
            clock = time(hour, int(match["m"] or 0), int(match["s"] or 0), micro)
            has_zone = match["utc"] or match["sign"]
            yield Timed(*match.span(), clock.replace(tzinfo=zone if has_zone else None))
