"""The cluster's application with scripted models, which note their calls in the data folder."""

import asyncio
import json
import os
from contextlib import aclosing
from pathlib import Path

from support.infilling import ColourIllustrator, give_pictures, writing
from support.jobs import reading
from support.reading import ScriptedOcr
from support.scripted import ScriptedEngine
from support.serving import loaded
from viscot.pipelines.visual_cot import VisionModel
from viscot.server.cluster import application
from viscot.server.cluster.answer_replica import Answering
from viscot.server.cluster.image_replica import Illustrating
from viscot.server.pool import roles


def note(folder, event, **facts):
    with (folder / "notes.jsonl").open("a") as notes:
        notes.write(json.dumps({"event": event, "pid": os.getpid(), **facts}) + "\n")


class NotingEngine(ScriptedEngine):
    """While a file `hold` is there, it stops in a question that has that file's text in it."""

    def __init__(self, folder):
        super().__init__(lambda call: (reading if "?" in _question(call) else writing())(call))
        self._folder = folder

    async def generate(self, messages, decoding):
        question, is_locating = messages[0].text.lower(), "bounding box" in messages[-1].text
        note(self._folder, "locate" if is_locating else "answer", question=question)
        async with aclosing(super().generate(messages, decoding)) as outputs:
            if not is_locating and self._is_held(question):
                note(self._folder, "held", question=question)
                try:
                    while self._is_held(question):
                        await asyncio.sleep(0.1)
                finally:
                    note(self._folder, "freed", question=question)
            async for output in outputs:
                yield output
        self.calls.clear()

    def _is_held(self, question):
        try:
            return (self._folder / "hold").read_text() in question
        except FileNotFoundError:
            return False


def _question(call):
    return call.messages[0].text if call.pictures else ""


class NotingIllustrator(ColourIllustrator):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    async def draw(self, briefs):
        note(self._folder, "draw")
        return await super().draw(briefs)


class ScriptedAnswering(Answering):
    async def load(self, runtime):
        folder = runtime.resources.settings.data_dir
        runtime.resources.pool.served = loaded(VisionModel.of(NotingEngine(folder)))
        runtime.resources.pool.slots[roles.ocr] = loaded(ScriptedOcr(""))
        note(folder, "started", queue=runtime.jobs.name)


class ScriptedIllustrating(Illustrating):
    def __init__(self, flags):
        super().__init__(flags)
        give_pictures(self.pool, NotingIllustrator(Path(flags["data_dir"])))


def app(flags):
    return application(flags, ScriptedAnswering, ScriptedIllustrating)
