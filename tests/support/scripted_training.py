"""A `train` job that reads its data, reports a falling loss and makes an adapter of nothing."""

import asyncio
import math

from viscot.pipelines.datasets import questions
from viscot.server.jobs.kind import Kind
from viscot.server.jobs.kinds.train.results import TrainResult
from viscot.server.jobs.rows import sound_rows
from viscot.server.schemas.jobs import Metric
from viscot.server.schemas.train import TrainRequest


class ScriptedTraining(Kind):
    """It has the real kind's request and result, and goes no further than the step `allowed`."""

    request_type, record_type = TrainRequest, int
    steps, allowed = 20, math.inf

    def check(self):
        self._rows = len(list(sound_rows(questions, self.context, False)))
        return 1

    async def load(self):
        self._base = (await self.context.model()).engine.name
        return {"model": self._base}

    def items(self):
        return iter([0])

    def metric(self, step):
        held_out = None if step % 10 else {"loss": 2 / step + 0.2}
        return Metric(
            step=step, total_steps=self.steps, stage="lora", loss=2 / step, held_out=held_out
        )

    async def work(self, item, attempt):
        for step in range(1, self.steps + 1):
            while step > self.allowed:
                await asyncio.sleep(0.02)
            await self.context.measured(self.metric(step))
            await self.context.advanced(step, self.steps, 3.0 * (self.steps - step))
        return 0

    def fold(self, records):
        context = self.context
        (folder := context.scratch / "adapter").mkdir()
        (folder / "adapter_config.json").write_text("{}")
        catalog, job = context.resources.pool.catalog, context.job_id
        stage = {"stage": "lora", "samples": self._rows, "steps": self.steps}
        boxes = {"learned": {"n": 8, "hit_rate": 0.75, "box_accuracy": 0.5, "variety": 1}}
        return TrainResult(
            model=catalog.add(folder, self.request.name, base=self._base, job=job),
            format="adapter",
            writes_boxes=True,
            stages=[stage | {"batch_size": 1, "learning_rate": 1e-4}],
            held_out={
                "questions": 8,
                "boxes": boxes,
                "locator": "learned",
                "anls": 0.8,
                "answered": 8,
            },
        )
