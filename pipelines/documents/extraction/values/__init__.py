"""Values as a page writes them: where they stand in a line, and what they mean."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..nodes import Leaf, Scalar


@dataclass(frozen=True)
class Value:
    value: Scalar
    is_sure: bool = True


@dataclass(frozen=True)
class Conventions:
    @classmethod
    def of(cls, texts: Iterable[str]) -> "Conventions":
        return cls()


def places(text: str, leaf: Leaf) -> Iterator[tuple[int, int]]:
    if leaf.format == "date":
        yield from (each.span() for each in re.finditer(r"\d\d?\.\d\d?\.\d{4}", text))
    elif leaf.type in ("number", "integer"):
        yield from (each.span() for each in re.finditer(r"-?\d+(?:[.,]\d+)*", text))


def convert(text: str, leaf: Leaf, conventions: Conventions) -> Value | None:
    if leaf.type == "string" and leaf.format != "date":
        return Value(text.strip()) if text.strip() else None
    found = [text[start:end] for start, end in places(text, leaf)]
    if len(found) != 1:
        return None
    if leaf.format == "date":
        return Value("-".join(part.zfill(2) for part in reversed(found[0].split("."))))
    number = float(re.sub(r"[.,](?=\d{3}|.*[.,])", "", found[0]).replace(",", "."))
    return Value(int(number) if leaf.type == "integer" else number)
