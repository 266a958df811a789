"""The file that `viscot infill` reads: JSON, JSON Lines, or plain text with a step a line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from ...models.errors import InputError

_MARKER = re.compile(
    r"""(?: [-*+]\s+ | [-*](?=[^\W\d]) | [•◦▪‣●○·–—\uf0b7]\s*       # bullets
          | step\s*\d+\s*[-–—.:)]*\s* | \(\d+\)\s* | \(?[a-z]\)\s+
          | \d+ (?: \.?\)\s* | [.:](?!\d)\s* | \s*[-–—]\s+(?!\d) | \t\s* )  # but not "1.5 cups"
        ) (?:\[[ x]?\]\s*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_HEADING = re.compile(r"(?:#+\s+|title:\s*)(.*)|(.*):$", re.IGNORECASE)
_DECORATION = re.compile(r"^ *(?:[-=*_]{3,}|```\w*) *$", re.MULTILINE)  # rules and code fences
_IMAGE = re.compile(r"!\[[^\]]*\]\(<?([^)>]+)>?\)")  # Markdown's
_LABELS = ("id", "kind")  # of a story in a data set; they are no options


@dataclass(frozen=True)
class FileStep:
    text: str = ""
    image: str | None = None  # as written: a path from the file's folder, a URL or a file id


@dataclass(frozen=True)
class StepsFile:
    steps: list[FileStep]
    title: str | None = None
    pool: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # other fields of /v1/infill


def read_steps(path: Path, story: str | None = None) -> StepsFile:
    """The content decides the format. `story` is the id of one of a file's several stories."""
    try:
        text = _DECORATION.sub("", click.unstyle(path.read_text(encoding="utf-8-sig")))
        if "\0" in text:
            raise InputError("It holds NUL characters, as UTF-16 does. Save it as UTF-8.")
        if re.match(r'\s*(?:\{|\[\s*[\[{"\]]|\[\s*$)', text) or "json" in path.suffix.lower():
            return _from_json(list(_json_values(text)), story)
        if story is not None:
            raise InputError("`--story` picks from a JSON file of several stories.")
        return _from_lines(text)
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON. {error.msg}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _json_values(text: str) -> Iterator[Any]:
    """The items of an array, or the values that follow one another, as in JSON Lines."""
    decoder, end = json.JSONDecoder(), 0
    while start := re.compile(r"\S").search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield from value if isinstance(value, list) else [value]


def _from_json(values: list[Any], story: str | None) -> StepsFile:
    values = [_lower_keys(value) for value in values]
    stories = [value for value in values if isinstance(value, dict) and "steps" in value]
    if stories and len(stories) < len(values):
        raise InputError("Some of its entries have `steps`, and others don't.")
    fields = _chosen(stories or [{"steps": values}], story)
    steps, pool, title = fields.pop("steps"), fields.pop("pool", []), fields.pop("title", None)
    if not isinstance(steps, list) or not isinstance(pool, list):
        raise InputError("`steps` and `pool` must be lists.")
    return StepsFile(
        [_json_step(step, number) for number, step in enumerate(steps, 1)],
        None if title is None else str(title).strip(),
        [str(image) for image in pool],
        {name: value for name, value in fields.items() if name not in _LABELS},
    )


def _chosen(stories: list[dict[str, Any]], story: str | None) -> dict[str, Any]:
    ids = [str(fields.get("id", number)) for number, fields in enumerate(stories, 1)]
    if story is None and len(stories) == 1:
        return stories[0]
    if story in ids:
        return stories[ids.index(story)]
    listed = ", ".join(ids[:10]) + (", …" if len(ids) > 10 else "")
    problem = f"It holds {len(ids)} stories" if story is None else f"It has no story {story!r}"
    raise InputError(f"{problem}. Pick one by its id with `--story`: {listed}.")


def _json_step(step: Any, number: int) -> FileStep:
    fields = _lower_keys(step) if isinstance(step, dict) else {"text": step}
    text, image = fields.get("text", ""), fields.get("image", "")
    if not isinstance(text, str) or not isinstance(image, str) or not (text + image).strip():
        message = f"Step {number} must be a text, or an object with a `text`, an `image` or both."
        raise InputError(message)
    return FileStep(" ".join(click.unstyle(text).split()), image.strip() or None)


def _lower_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key.strip().lower(): item for key, item in value.items() if item is not None}


def _from_lines(text: str) -> StepsFile:
    lines = text.strip().splitlines()
    above = _title_lines(lines)
    marked = any(_MARKER.match(line.strip()) for line in lines[above:])
    steps: list[str] = []
    for line in filter(str.strip, lines[above:]):
        bare = line.strip()
        if marker := _MARKER.match(bare):
            steps.append(bare[marker.end() :])
        elif steps and marked and (line[0].isspace() or bare[0].islower() or _IMAGE.match(bare)):
            steps[-1] += f" {bare}"  # the rest of an item that was wrapped
        elif not re.match(r"#+\s", bare):  # a section's heading is no step
            steps.append(bare)
    title = _HEADING.sub(r"\1\2", lines[0].strip()) if above else None
    return StepsFile([_line_step(step) for step in steps if step.strip()], title)


def _title_lines(lines: list[str]) -> int:
    """How many lines stand above the steps."""
    markers = [n for n, line in enumerate(lines) if _MARKER.match(line.strip())]
    filled = [n for n, line in enumerate(lines) if line.strip()]
    if not filled or markers[:1] == [0]:
        return 0
    if len(markers) >= 2 and 2 * len(markers) >= sum(n >= markers[0] for n in filled):
        return markers[0]
    # In a plain list, a title is a heading, or no sentence and set off from the rest by a gap.
    set_off = len(filled) > 2 and filled[1] > 1 and filled[-1] - filled[1] == len(filled) - 2
    first = lines[0].strip()
    return int(bool(_HEADING.match(first)) or (set_off and first[-1].isalnum()))


def _line_step(line: str) -> FileStep:
    images = _IMAGE.findall(line)
    if len(images) > 1:
        raise InputError(f"A step has one image at most, and {line[:60]!r} has {len(images)}.")
    return FileStep(" ".join(_IMAGE.sub(" ", line).split()), images[0] if images else None)
