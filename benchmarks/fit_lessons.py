"""Fit how far a new lesson trusts each reader, and write pipelines/training/teaching/priors.json.

    python benchmarks/drawn_documents d --count 120 --seed 0
    python benchmarks/drawn_documents e --count 160 --seed 2
    python benchmarks/drawn_forms.py w --kind weighing
    python benchmarks/fit_lessons.py DATA/sroie/train.jsonl:64 d/truth.jsonl:36+e/truth.jsonl:36 \\
        w/teach.jsonl:8+w/check.jsonl:16

Each argument is one collection: its files, and how many of each the model is tried on. Rankers are
taught a few documents of a collection, and the weights are fitted to how they fare on its others.
"""

import argparse
import asyncio
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from labelled import labels_in, paper
from remembered import remembered

from viscot.pipelines.grounding.learned.hearings import UNTAUGHT
from viscot.pipelines.training.teaching.account import VERIFIED_FROM, Heard
from viscot.pipelines.training.teaching.course import PRIORS, SIGNS, examples_of, held_out
from viscot.pipelines.training.teaching.fitting import choosing, logistic
from viscot.pipelines.training.teaching.ranker import Example, Ranker
from viscot.pipelines.training.teaching.records import Paper

SIZES = 5, 8, 10, 15, 20, 20, 40, 100
MOST = 1200  # answers of one collection, so that none outweighs the others
PENALTY = 8.0  # each document is heard many times
# Few pages here are as strange to their lessons as a user's next ones may be. There the base leads.
START = {"learned.familiar": 1, "nothing.learned.familiar": 1, "nothing.taught": 1}
START |= {"untaught.strange": 4}


def hearings(papers: Sequence[Paper]) -> Iterator[Heard]:
    draw = random.Random(0)
    for examples in examples_of(papers).values():
        printed, tried = sum(bool(e.places) for e in examples), sum(bool(e.trial) for e in examples)
        if printed < 2 * SIZES[0] or not tried:
            continue
        ranker = Ranker(examples)
        for size in (size for size in SIZES if size < len(examples)):
            for known in (
                draw.sample(examples, size),
                alike(examples, draw.choice(examples), size),
            ):
                unseen = [each for each in examples if each.trial and each not in known]
                yield from held_out(ranker, known, unseen)


def alike(examples: Sequence[Example], one: Example, size: int) -> list[Example]:
    """Users often teach a few layouts, and then bring others."""
    return sorted(examples, key=lambda e: -len(e.words & one.words) / len(e.words | one.words))[
        :size
    ]


def untried(heard: Heard) -> Heard:
    return Heard(heard.example, replace(heard.hearing, readings={}))


def fit(collections: dict[str, list[Heard]]) -> dict[str, dict[str, float]]:
    drawn = (random.Random(0).sample(own, min(len(own), MOST)) for own in collections.values())
    every = [each.taught(respells=True) for own in drawn for each in own]
    every += map(untried, every.copy())
    join = choosing((each.marked for each in every), START, PENALTY, SIGNS)
    joined = [each.taught(join=join) for each in every]
    right = logistic(((e.hearing.signs, e.is_right) for e in joined), {}, PENALTY, SIGNS)
    return {"join": dict(sorted(join.items())), "right": dict(sorted(right.items()))}


def report(name: str, heard: Sequence[Heard]) -> None:
    base = fmean(e.example.key.is_right(e.example.readings[UNTAUGHT].text) for e in heard)
    alone, joined = fmean(untried(e).is_right for e in heard), fmean(e.is_right for e in heard)
    verified = [each.is_right for each in heard if each.hearing.status == "verified"]
    print(f"{name}: base {base:.2f}, ranker {alone:.2f}, together {joined:.2f};", end=" ")
    print(f"verified {len(verified) / len(heard):.2f}, right {fmean(verified or [1]):.3f}")


async def main(arguments: argparse.Namespace) -> None:
    model, desk = remembered(arguments.cache, arguments.model)
    collections = {}
    for collection in arguments.collections:
        papers = [
            await paper(file, labels, desk, model if at < int(tried) else None)
            for path, _, tried in (each.rpartition(":") for each in collection.split("+"))
            for at, (file, labels) in enumerate(labels_in(Path(path)).items())
        ]
        collections[collection] = list(hearings(papers))
    await model.engine.close()
    weights = fit(collections)
    PRIORS.write_text(json.dumps(weights, indent=1) + "\n")
    for name, heard in collections.items():
        report(
            name,
            [each.taught(respells=True, verified_from=VERIFIED_FROM, **weights) for each in heard],
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("collections", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, help="keeps readings and replies between runs")
    asyncio.run(main(parser.parse_args()))
