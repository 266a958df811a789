"""The file that `viscot infill` reads: JSON, JSON Lines, or plain text with a step a line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from ...models.errors import InputError
from .steps_text import IMAGE, title_and_steps

_DECORATION = re.compile(r"^ *(?:[-=*_]{3,}|```\w*) *$", re.MULTILINE)  # rules and code fences
_LABELS = ("id", "kind")  # of a story in a data set; they are no options
_STEP_FIELDS = ("text", "image", "origin", "caption", "candidates", *_LABELS)  # as in a reply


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
        title, steps = title_and_steps(text)
        return StepsFile([_text_step(step) for step in steps], title or None)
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
    for name, value in fields.items():
        if name not in _STEP_FIELDS and _has_words(value):
            raise InputError(f"Step {number} has words in `{name}`. Move them into its `text`.")
    return FileStep(" ".join(click.unstyle(text).split()), image.strip() or None)


def _lower_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key.strip().lower(): item for key, item in value.items() if item is not None}


def _has_words(value: Any) -> bool:
    if isinstance(value, list | dict):
        return any(map(_has_words, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and any(map(str.isalpha, value))


def _text_step(text: str) -> FileStep:
    images = [name for _, name in IMAGE.findall(text)]
    if len(images) > 1:
        raise InputError(f"A step has one image at most, and {text[:60]!r} has {len(images)}.")
    return FileStep(" ".join(IMAGE.sub(r" \1 ", text).split()), images[0] if images else None)
