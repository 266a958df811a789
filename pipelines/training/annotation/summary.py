"""What was kept and dropped, and how the boxes agree with those that the data came with."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...boxes import Box
from ...evaluation.sheet import TALL
from .records import Outcome


@dataclass(frozen=True)
class Agreement:
    """Shares of all `n` questions: one for which no box was found is a miss."""

    n: int
    found: float
    overlap: float
    iou_50: float

    @classmethod
    def of(cls, pairs: Sequence[tuple[Box, Box | None]]) -> "Agreement | None":
        ious, n = [given.iou(found) for given, found in pairs if found], len(pairs)
        hits = len(ious), sum(iou > 0 for iou in ious), sum(iou >= 0.5 for iou in ious)
        return cls(n, *(round(count / n, 4) for count in hits)) if n else None


@dataclass(frozen=True)
class Summary:
    kept: int
    dropped: dict[str, int]  # by reason
    written: int  # of the kept rows, those whose question is the writer's
    with_thought: int
    agreement: Agreement | None
    agreement_without_tall_boxes: Agreement | None


def summarise(outcomes: Iterable[Outcome]) -> Summary:
    kept = written = with_thought = 0
    dropped: Counter[str] = Counter()
    pairs, short_pairs = [], []
    for outcome in outcomes:
        if outcome.doubt:
            dropped[outcome.doubt.reason] += 1
        else:
            kept += 1
            written += outcome.is_written
            with_thought += bool(outcome.row.thought)
        if outcome.given:
            pairs.append((outcome.given, outcome.found))
            if outcome.given.height <= TALL * outcome.row.size[1]:
                short_pairs.append(pairs[-1])
    by_count = dict(dropped.most_common())
    return Summary(kept, by_count, written, with_thought, *map(Agreement.of, (pairs, short_pairs)))
