"""What a calibration says of itself: as data, in plain words, and whole in two tables."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .....models.engine import Head
from .....pipelines.training.calibration.contest import Entrant
from .....pipelines.training.calibration.measures import BoxScores
from .....pipelines.training.teaching.records import LEAST_FILES, Doubt, Outcome, Tally, Verdict
from .....pipelines.visual_cot.probe import CalibratedLocator
from ....schemas.common import Reply
from ...cells import text_cell

MAX_TOPICS, MAX_DOUBTS = 100, 5  # in the result
TOPICS_FILE, DOUBTS_FILE = "topics.csv", "labels-to-check.csv"

_VERDICTS: dict[Verdict, str] = {
    "learned": "Learned from {examples:,} files.",
    "no_better": "Learning from {examples:,} files did not help, so it is answered as before.",
    "too_few": f"It takes {LEAST_FILES} files that print the answer, not counting copies, so it is "
    "answered as before.",
    "not_printed": "Too few of its answers are printed in their files to learn from, so it is "
    "answered as before.",
}


class TopicReport(Reply):
    """An `Outcome`, with the first of its doubts."""

    name: str
    verdict: Verdict
    examples: int
    before: Tally
    after: Tally | None
    after_where_tried: Tally | None
    unchecked: float
    unchecked_from: float | None
    not_on_page: Sequence[Doubt]
    likely_mistakes: Sequence[Doubt]
    summary: str


class CalibrateResult(Reply):
    model: str
    topics: list[TopicReport]
    notes: list[str]
    files: int
    files_tried: int
    # The rest are of the contest among locators, and are empty where there was none.
    locator: CalibratedLocator | None = None
    """What `auto` now stands for. None where that is still the base model's."""
    winner: Entrant | None = None
    heads: list[Head] = []
    """Of the locator `attention`. Empty where the family's own did as well."""
    questions: int | None = None
    images: int | None = None
    held_out: dict[Entrant, BoxScores] = {}
    position_only: BoxScores | None = None


def reported(
    outcomes: Sequence[Outcome], contradictions: Iterable[tuple[str, Doubt]], output: Path
) -> list[TopicReport]:
    doubts = [(name, "contradiction", doubt) for name, doubt in contradictions]
    for each in outcomes:
        doubts += [(each.topic.name, "likely mistake", doubt) for doubt in each.likely_mistakes]
        doubts += [(each.topic.name, "not on page", doubt) for doubt in each.not_on_page]
    rows = [{"topic": name, "doubt": why} | vars(doubt) for name, why, doubt in doubts]
    _write(output / DOUBTS_FILE, rows)
    reports = [
        TopicReport.model_validate(
            vars(each)
            | {
                name: getattr(each, name)[:MAX_DOUBTS]
                for name in ("not_on_page", "likely_mistakes")
            }
            | {"name": each.topic.name, "summary": _summary(each)}
        )
        for each in outcomes
    ]
    columns = {"name", "verdict", "examples", "unchecked", "unchecked_from", "summary"}
    _write(output / TOPICS_FILE, [each.model_dump(include=columns) for each in reports])
    return reports[:MAX_TOPICS]


def listed(names: Sequence[str]) -> str:
    first = ", ".join(f'"{name[:60]}"' for name in names[:3])
    return first + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _summary(outcome: Outcome) -> str:
    before, after, alike = outcome.before, outcome.after, outcome.after_where_tried
    said = [_VERDICTS[outcome.verdict].format(examples=outcome.examples)]
    if before.of == outcome.examples:
        said.append(f"Before: {_score(before)} right.")
    if after:
        said.append(f"{'After' if outcome.lesson else 'Learning gave'}: {_score(after)} right.")
    if not before.of:
        said.append("The base model was not tried on it.")
    elif before.of < outcome.examples:  # as a share, it would be read against that of all files
        beside = f", where learning got {alike.right:,}" if alike else ""
        tried = f"tried on only {before.of:,} of the files"
        said.append(f"The base model was {tried}, and got {before.right:,} right{beside}.")
    if outcome.lesson:
        said.append(_unchecked(outcome))
    if count := len(outcome.not_on_page):
        said.append(f"Answers not found on their pages: {count:,}.")
    if count := len(outcome.likely_mistakes):
        said.append(f"Likely mistakes in your labels: {count:,}.")
    return " ".join(said)


def _unchecked(outcome: Outcome) -> str:
    if outcome.unchecked_from is None:
        return "None of its answers could go unchecked at 95% precision."
    return (
        f"On files like these, answers with a confidence of {outcome.unchecked_from:.2f} or more "
        f"could go unchecked at 95% precision. That was {outcome.unchecked:.0%} of them."
    )


def _score(tally: Tally) -> str:
    return f"{tally.right:,} of {tally.of:,} ({tally.right / max(tally.of, 1):.0%})"


def _write(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        with path.open("w", encoding="utf-8-sig", newline="") as table:
            lines = (rows[0].keys(), *(row.values() for row in rows))
            cells = ([text_cell(c) if isinstance(c, str) else c for c in line] for line in lines)
            csv.writer(table).writerows(cells)
