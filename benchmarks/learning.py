"""What teaching gains on files that it has not seen, with the pipelines that are served.

    python benchmarks/learning.py DATA/sroie/train.jsonl --check DATA/sroie/dev.jsonl \\
        --sizes 5,10,20,50,175 --draws 5
    python benchmarks/learning.py DATA/invoices/truth.jsonl --apart seller

With `--apart`, the files that share that field's value are checked together, by what all the
others taught. The base model is tried on a tenth of the examples, unless `--tried` says otherwise.
"""

import argparse
import asyncio
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from labelled import labels_in, paper
from remembered import remembered

from viscot.pipelines.documents.desk import Desk
from viscot.pipelines.evaluation.scores import anls, exact
from viscot.pipelines.pages.documents import Document
from viscot.pipelines.training.teaching.course import teach
from viscot.pipelines.training.teaching.records import Label, Trial
from viscot.pipelines.training.teaching.trials import answered
from viscot.pipelines.visual_cot import VisionModel
from viscot.pipelines.visual_cot.probe import Calibration

Files = dict[Path, list[Label]]


@dataclass(frozen=True)
class Reply:
    file: Path
    label: Label
    trial: Trial

    @property
    def is_right(self) -> bool:
        value, answers = self.trial.value, self.label.answers
        if isinstance(value, str) and answers:
            return bool(exact(value, list(map(str, answers))))
        return value in answers if answers else value is None

    @property
    def anls(self) -> float:
        return anls(str(self.trial.value or ""), list(map(str, self.label.answers)) or [" "])


async def taught(model: VisionModel, files: Files, desk: Desk, tried: float) -> VisionModel:
    count = math.ceil(tried * len(files))
    papers = [
        await paper(file, labels, desk, model if at < count else None)
        for at, (file, labels) in enumerate(files.items())
    ]
    lessons = tuple(each.lesson for each in teach(papers) if each.lesson)
    return replace(model, calibration=Calibration(lessons=lessons))


async def replies(model: VisionModel, files: Files, desk: Desk) -> list[Reply]:
    every = []
    for file, labels in files.items():
        topics = [label.topic for label in labels]
        trials = await answered(model, Document.of(file, None), topics, desk)
        every += [Reply(file, label, trials[label.topic.name]) for label in labels]
    return every


def report(name: str, runs: Sequence[Sequence[Reply]]) -> None:
    every, each = [reply for run in runs for reply in run], []
    for run in runs:
        each.append(f"{fmean(reply.is_right for reply in run):.3f}")
    verified = [reply.is_right for reply in every if reply.trial.status == "verified"]
    absent = [reply.is_right for reply in every if not reply.label.answers]
    print(
        f"{name}: exact {fmean(reply.is_right for reply in every):.3f} ({', '.join(each)}), "
        f"ANLS {fmean(reply.anls for reply in every):.3f}, "
        f"verified {len(verified) / len(every):.3f}, of which {sum(verified)} of {len(verified)} "
        f"are right; absent {sum(absent)} of {len(absent)}",
        flush=True,
    )


def apart(files: Files, field: str) -> Iterator[tuple[Files, Files]]:
    groups = defaultdict(dict)
    for file, labels in files.items():
        value = next(each.answers for each in labels if each.topic.leaf.path == (field,))
        groups[value][file] = labels
    for unseen in groups.values():
        known = [each for each in files.items() if each[0] not in unseen]
        yield dict(random.Random(0).sample(known, len(known))), unseen


async def main(arguments: argparse.Namespace) -> None:
    model, desk = remembered(arguments.cache, arguments.model)
    files = labels_in(arguments.examples)
    check = labels_in(arguments.check) if arguments.check else files
    report("base", [await replies(model, check, desk)])

    async def gained(known: Files, unseen: Files) -> list[Reply]:
        return await replies(await taught(model, known, desk, arguments.tried), unseen, desk)

    if arguments.apart:
        parts = [await gained(known, unseen) for known, unseen in apart(files, arguments.apart)]
        report("taught", [[reply for part in parts for reply in part]])
    for size in [] if arguments.apart else arguments.sizes or [len(files)]:
        seeds = range(arguments.draws if size < len(files) else 1)
        draws = (random.Random(seed).sample(list(files.items()), size) for seed in seeds)
        report(f"from {size}", [await gained(dict(known), check) for known in draws])
    await model.engine.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("examples", type=Path)
    parser.add_argument("--check", type=Path)
    parser.add_argument("--apart")
    parser.add_argument("--sizes", type=lambda text: [int(each) for each in text.split(",")])
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--tried", type=float, default=0.1)
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, help="keeps readings and replies between runs")
    asyncio.run(main(parser.parse_args()))
