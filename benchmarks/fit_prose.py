"""Fit how far an answer that is quoted from a passage is trusted, in grounding's weights.json.

    python benchmarks/fit_prose.py benchmarks/questions/documents-train.jsonl DATA/documents

Each question is put to its own page, and to the one that the search likes best of those that lack
its answer. An answer is right if it holds the truth and no other figure. Each count is of files
left out of the fit.
"""

import argparse
import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np
from fit_grounding import FOLDS, PRECISION, inquiry_of, save
from remembered import remembered

from viscot.pipelines.documents.desk import Desk
from viscot.pipelines.documents.search import Ranking
from viscot.pipelines.evaluation.scores import contains, exact
from viscot.pipelines.events import result_of
from viscot.pipelines.grounding import prose
from viscot.pipelines.grounding.prose import ProseCase
from viscot.pipelines.grounding.shortcuts import prose_case
from viscot.pipelines.grounding.weights import Weights, fitted
from viscot.pipelines.pages.documents import Document
from viscot.pipelines.pages.words import spaced, tokens_of
from viscot.pipelines.training.teaching.fitting import logistic
from viscot.pipelines.visual_cot import VisionModel

DOUBTED = 0.1  # the share of questions with an answer that may go on to a look, as if absent
PENALTY = 1.0
# Whatever this one model does, no reader's agreement counts against an answer. Nor does length
# count for one, though a longer answer more often holds the truth.
SIGNS = {"model": 1, "model.against": -1, "quoter.against": -1, "length": -1}


@dataclass(frozen=True)
class Example:
    fold: int
    answer: str  # empty if the page has none
    case: ProseCase

    @property
    def is_right(self) -> bool:
        return bool(self.case.options) and self.holds(self.case.best.span.text)

    def holds(self, text: str) -> bool:
        own, true = (sum(not w.isalpha() for w in tokens_of(each)) for each in (text, self.answer))
        is_held = self.answer and (contains(text, [self.answer]) or exact(text, [self.answer]))
        return bool(is_held and own <= true)

    def weighed(self, weights: Weights) -> "Example":
        return replace(self, case=replace(self.case, weights=weights))


async def examples(
    rows: Sequence[dict], root: Path, model: VisionModel, desk: Desk
) -> AsyncIterator[Example]:
    files, firsts = sorted({row["image"] for row in rows}), 0
    for at, row in enumerate(rows):
        document, question = Document.of(root / row["image"], None), row["question"]
        ranking = await result_of(desk.finder.ranked(document, question), Ranking)
        firsts += ranking.numbers[0] in (row["evidence_page"], *row.get("other_pages", ()))
        found = {hit.number: hit.passages for hit in ranking.hits}
        lacking = (n for n in found if spaced(row["answer"]) not in spaced(" ".join(found[n])))
        rival = next((number for number in lacking if number != row["evidence_page"]), None)
        for number, answer in ((row["evidence_page"], row["answer"]), (rival, "")):
            if number is None:
                continue
            passages = found.get(number, ())[:2] if at % 2 else ()  # as if the page were named
            aids = replace(desk.aids(await document.page(number)), passages=passages)
            inquiry = await inquiry_of(model, question, aids)
            if inquiry.need.may_be_printed and prose.suits(inquiry.layout, inquiry.need):
                case = await prose_case(inquiry.witness, inquiry.need)
                yield Example(files.index(row["image"]) % FOLDS, answer, case)
        print(".", end="", flush=True)
    print(f"\nThe search puts a right page first for {firsts} of {len(rows)}", end="")


def fit(some: Sequence[Example]) -> Weights:
    """Each counts without its quote too, as it would in another language."""
    some = [*some, *(replace(each, case=replace(each.case, quote=None)) for each in some)]
    options = ((each, option) for each in some if each.answer for option in each.case.options)
    right = ((option.signs, each.holds(option.span.text)) for each, option in options)
    weights = replace(fitted(), prose_right=logistic(right, {}, PENALTY, SIGNS))
    read = [each.weighed(weights) for each in some if each.case.options]
    absent = ((each.case.best.signs, not each.answer) for each in read)
    return replace(weights, prose_absent=logistic(absent, {}, PENALTY))


def limited(every: Sequence[Example], **limits: float) -> list[Example]:
    return [each.weighed(replace(each.case.weights, **limits)) for each in every]


def limits_of(held_out: Sequence[Example]) -> dict[str, float]:
    absences = [each.case.absence for each in held_out if each.answer and each.case.options]
    absent_from = round(float(np.quantile(absences, 1 - DOUBTED)), 3)

    def is_safe(least: float) -> bool:
        own = limited(held_out, prose_absent_from=absent_from, prose_verified_from=least)
        return fmean([each.is_right for each in own if is_verified(each)] or [1]) >= PRECISION

    verified_from = next(filter(is_safe, np.arange(0.8, 1.01, 0.01).round(2).tolist()))
    return {"prose_absent_from": absent_from, "prose_verified_from": verified_from}


def is_verified(example: Example) -> bool:
    return bool(example.case.decision and example.case.decision.status == "verified")


def report(held_out: Sequence[Example]) -> None:
    def tally(own: Sequence[Example], has: Callable[[Example], object]) -> str:
        return f"{sum(map(bool, map(has, own)))}, of which {sum(e.is_right for e in own if has(e))}"

    for name, has_answer in (("Its own page", True), ("A page that lacks the answer", False)):
        own = [each for each in held_out if bool(each.answer) == has_answer]
        settled, verified = tally(own, lambda each: each.case.decision), tally(own, is_verified)
        print(f"\n{name}: {len(own)}; settled {settled} right; verified {verified} right", end="")
    print()


async def main(arguments: argparse.Namespace) -> None:
    model, desk = remembered(arguments.cache, arguments.model)
    rows = [json.loads(line) for line in arguments.questions.read_text().splitlines()]
    every = [each async for each in examples(rows, arguments.folder, model, desk)]
    await model.engine.close()
    folds = [fit([each for each in every if each.fold != fold]) for fold in range(FOLDS)]
    held_out = [each.weighed(folds[each.fold]) for each in every]
    save(replace(fit(every), **(limits := limits_of(held_out))))
    report(limited(held_out, **limits))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("questions", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, help="keeps readings and replies between runs")
    asyncio.run(main(parser.parse_args()))
