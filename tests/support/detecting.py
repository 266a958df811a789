"""A detector that sees what a test tells it to."""

from viscot.models.detectors import Detection


class ScriptedDetector:
    """`things` maps a name to its (box, score) pairs, best first."""

    name = "scripted-detector"

    def __init__(self, things=None):
        self.things, self.asked = things or {}, []

    async def detect(self, image, thing):
        self.asked.append(thing)
        return [Detection(tuple(box), score) for box, score in self.things.get(thing, [])]
