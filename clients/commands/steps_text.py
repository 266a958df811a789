"""A title and steps from plain text or Markdown.

No line is left out: it starts a step, joins the one above it, or is part of the title.
server/web/infill/text.js is the same, function for function, and both are tested on one file.
"""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal

IMAGE = re.compile(r"!\[([^\]]*)\]\(<?([^)>]+)>?\)")  # Markdown's
_LINE = re.compile(
    r"""(?P<heading>\#+\s+ | (?:[Tt]itle|TITLE):\s*)?
        (?: (?P<step>(?:[Ss]tep|STEP)\s*[0-9]+ (?:\s*[-–—.:)]+(?![0-9]) | $ | \s+(?=[A-Z])))
          | (?P<number>\(?[0-9]{1,3} (?:\.?\) | [.:](?![0-9]) | \s*[-–—]\s+(?![\s0-9]) | \t))
          | (?P<bullet>[-*+]\s | [-*](?=[A-Za-z][^*]*$) | [•◦▪‣●○·–\uf0b7] | \(?[A-Za-z]\)\s)
        )? \s* (?:\[[ xX]?\]\s)? (?P<text>.*)""",
    re.VERBOSE,
)
_SENTENCE = re.compile(r"""[.!?…。！？]["'”’»)]*$""")  # noqa: RUF001


@dataclass
class _Line:
    # A section is "Step 2" or a numbered heading, and has all the lines below it.
    kind: Literal["heading", "section", "number", "bullet", "plain"]
    text: str
    level: str  # a heading's marks
    indent: int
    after_gap: bool

    @property
    def is_item(self) -> bool:
        return self.kind not in ("heading", "plain")

    @property
    def is_label(self) -> bool:
        return self.kind == "heading" or (self.kind == "plain" and self.text.endswith(":"))


_Block = list[_Line]


def title_and_steps(text: str) -> tuple[str, list[str]]:
    lines = _lines(text)
    levels = [line.level for line in lines]
    headings = list(takewhile(lambda x: x.kind == "heading" and levels.count(x.level) == 1, lines))
    above, blocks = 0, []
    for nests in (True, False):  # bullets below a label are its details, if steps enough remain
        blocks = _blocks(lines[len(headings) :], nests)
        above = _title_blocks(blocks, bool(headings))
        if len(blocks) - above > 2:
            break
    title = [line.text.removesuffix(":") for line in lines[: len(headings) + above]]
    steps = map(_joined, _labelled(blocks[above:]))
    return " – ".join(filter(None, title)), list(filter(None, steps))


def _lines(text: str) -> list[_Line]:
    rows = re.split(r"\r\n?|[\n\v\f\x85\u2028\u2029]", re.sub(r"\*\*(\S.*?)\*\*", r"\1", text))
    matches = enumerate(_LINE.match(row.strip()) for row in rows)
    found = [(n, match) for n, match in matches if match and match[0]]
    numbers = [int(re.sub(r"\D", "", match["number"])) for _, match in found if match["number"]]
    # Those of rooms or days are words.
    counts = 1 in numbers or any(b == a + 1 for a, b in pairwise(numbers))
    lines = []
    for n, match in found:
        words, level = match["text"], (match["heading"] or "").strip()
        if match["step"] or (match["number"] and counts):
            kind = "section" if level or match["step"] else "number"
        elif match["bullet"] and not level:
            kind = "bullet"
        else:
            kind, words = "heading" if level else "plain", match[0][len(level) :]
        indent = len(rows[n].removesuffix(rows[n].lstrip()).replace("\t", "    "))
        after_gap = n > 0 and not rows[n - 1].strip()
        lines.append(_Line(kind, " ".join(words.split()), level, indent, after_gap))
    if lines[1:]:  # a selection often begins past the first line's indent
        lines[0].indent = max(lines[0].indent, min(line.indent for line in lines[1:]))
    return lines


def _blocks(lines: list[_Line], nests: bool) -> list[_Block]:
    # Prose was wrapped if some sentence runs on from a long line, and ends on the next.
    after_long = (b for a, b in pairwise(lines) if len(a.text) >= 20 and _runs_on(a, b))
    is_wrapped = any(_SENTENCE.search(line.text) for line in after_long)
    width = max((len(line.text) for line in lines), default=0)
    has_paragraphs = any(b.after_gap and _SENTENCE.search(a.text) for a, b in pairwise(lines))

    def belongs(line: _Line, block: _Block) -> bool:
        head, last = block[0], block[-1]
        if line.kind in ("heading", "section") or (_has_image([line]) and _has_image(block)):
            return False
        is_indented = line.indent > head.indent + 1
        if head.kind == "section" or (head.is_item and is_indented):
            return True
        if line.is_item:
            is_below = is_indented or any(each.is_label for each in block)
            is_detail = nests and is_below and not head.is_item
            return line.kind == "bullet" and (head.kind == "number" or is_detail)
        if last.is_item and (not last.text or _is_lower(line) or IMAGE.match(line.text)):
            return True
        if line.after_gap or head.kind == "heading" or (_is_lower(head) and not head.is_item):
            return False
        if _runs_on(last, line):
            return is_wrapped or any(each.is_item for each in block)
        was_full = len(last.text) + len(line.text.split(" ")[0]) >= 0.8 * width
        is_open = has_paragraphs or not _SENTENCE.search(last.text)
        return is_wrapped and was_full and is_open and not head.is_item and line.text[0] != "—"

    blocks: list[_Block] = []
    for line in lines:
        if blocks and belongs(line, blocks[-1]):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _title_blocks(blocks: list[_Block], has_heading: bool) -> int:
    """How many of the first blocks are a title: lines that are unlike the steps below them."""
    items = sum(block[0].is_item for block in blocks)

    def is_name(block: _Block) -> bool:
        ends = block[0].text.endswith(".") if items > 1 else _SENTENCE.search(block[0].text)
        return len(block) == 1 and block[0].kind == "plain" and not ends and not _has_image(block)

    names = len(list(takewhile(is_name, blocks)))
    rest = blocks[names:]
    differ = len(rest) > 1 and (items >= max(names, 2) or _SENTENCE.search(rest[0][-1].text))
    if names and differ and (rest[0][0].after_gap or blocks[names - 1][0].is_label):
        return names
    if not names or has_heading:
        return 0
    gaps = [n for n, block in enumerate(blocks) if n and block[0].after_gap]
    is_set_off = gaps == [1] and len(blocks) > 2
    return int(bool(differ and items > 1) or is_set_off or blocks[0][0].is_label)


def _labelled(blocks: list[_Block]) -> list[_Block]:
    """A heading, or a line that ends in a colon, begins the step below it."""
    steps: list[_Block] = []
    for block in blocks:
        waits = steps and steps[-1][-1].is_label and not _has_image(steps[-1])
        if waits and block[0].kind != "heading":
            steps[-1] += block
        else:
            steps.append(block)
    return steps


def _joined(block: _Block) -> str:
    text = block[0].text
    for last, line in pairwise(block):
        is_new = line.is_item or (last.kind in ("heading", "section") and not _is_lower(line))
        is_bare = re.search("[^,;:]$", last.text) and not _SENTENCE.search(last.text)
        if is_new and is_bare and IMAGE.sub("", line.text):
            text += ";" if last.kind == line.kind and last is not block[0] else ":"
        text += f" {line.text}"
    return text.strip()


def _runs_on(last: _Line, line: _Line) -> bool:
    is_unmarked = line.kind == "plain" and not line.after_gap
    return is_unmarked and _is_lower(line) and not _SENTENCE.search(last.text)


def _is_lower(line: _Line) -> bool:
    return line.text[:1] != line.text[:1].upper()


def _has_image(block: _Block) -> bool:
    return any(IMAGE.search(line.text) for line in block)
