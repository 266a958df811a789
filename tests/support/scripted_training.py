"""A `train` job that reads its data, reports a falling loss and makes an adapter of nothing."""

import asyncio
import math
from typing import Any

from pydantic import RootModel

from viscot.pipelines.datasets import questions
from viscot.server.jobs.kind import Kind
from viscot.server.jobs.kinds import KINDS
from viscot.server.jobs.rows import sound_rows
from viscot.server.schemas.jobs import Metric


class ScriptedTraining(Kind):
    """It takes the real kind's requests, and goes no further than the step `allowed`."""

    request_type, record_type = KINDS["train"].request_type, RootModel[int]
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
        held_out = None if step % 10 else {"box_accuracy": step / self.steps / 2}
        return Metric(
            step=step, total_steps=self.steps, stage="lora", loss=2 / step, held_out=held_out
        )

    async def work(self, item, attempt):
        for step in range(1, self.steps + 1):
            while step > self.allowed:
                await asyncio.sleep(0.02)
            await self.context.measured(self.metric(step))
            await self.context.advanced(step, self.steps, 3.0 * (self.steps - step))
        return self.record_type(0)

    def fold(self, records):
        context = self.context
        (folder := context.scratch / "adapter").mkdir()
        (folder / "adapter_config.json").write_text("{}")
        name = context.runtime.catalog.add(folder, "tuned", base=self._base, job=context.job_id)
        return RootModel[dict[str, Any]]({"model": name, "questions": self._rows})
