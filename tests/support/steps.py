"""Texts for the two steps readers: cases with their right results, and random ones."""

import random
import re
import tomllib
from itertools import count
from pathlib import Path

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

_STARTS = [""] * 8 + ["- ", "* ", "• ", "— ", "a) ", "1. ", "2) ", "Step 3: ", "- [x] "]
_STARTS += ["# ", "## ", "## 4. ", "Title: ", "  ", "  - ", "\t1. "]
_ENDS = ["", "", ".", ".", ":", "?", ",", '."', " "]
_BETWEEN = ["\n"] * 6 + ["\n\n", "\n\n", "\r\n", "\n \n", "\n---\n", "\nStep 5\n"]


def words(text):
    """Those of a random text. Each is numbered, so a lost, doubled or moved one shows."""
    return re.findall(r"[wWéÉ]\d+", text)


def random_texts(number):
    chance, serial = random.Random(0), count()

    def line():
        said = [f"{chance.choice('wWWéÉ')}{next(serial)}" for _ in range(chance.randint(1, 4))]
        if chance.random() < 0.1:
            said[0] = chance.choice(["**{}**", "![{}](a.png)"]).format(said[0])
        return chance.choice(_STARTS) + " ".join(said) + chance.choice(_ENDS)

    for _ in range(number):
        yield "".join(line() + chance.choice(_BETWEEN) for _ in range(chance.randint(1, 9)))
