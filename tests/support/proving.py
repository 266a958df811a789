"""Typed pages, and a model whose three replies about them are a test's to choose."""

from PIL import Image

from support.reading import LETTER, LINE, typed
from support.scripted import ScriptedEngine
from viscot.models.engine import Message, Picture
from viscot.models.families import family_of
from viscot.pipelines.boxes import Box
from viscot.pipelines.documents.search import Judges
from viscot.pipelines.grounding.page_text import IS_THERE
from viscot.pipelines.pages.decoder import Page
from viscot.pipelines.pages.readers import Reading
from viscot.pipelines.pages.turns import Turn
from viscot.pipelines.visual_cot import Aids, Answer, Options, VisionModel, answer

FORM = """Harbour Lights Rowing Club

Member:  Ada Byron
Joined:  03/04/2026 10:15
Address:  12 Quay Road,
          Leeds 41022
Deposit  $40.00
Annual fee  $1,501.20
Locker  6048
Boat  Kestrel
Oars  2
"""
SIZE = 2000, 1600
SMOLVLM = family_of({"model_type": "idefics3"})


class Typed:
    def __init__(self, page, quarters=0):
        self.page, self.quarters, self.reads = page, quarters, 0

    async def read(self, page):
        self.reads += 1
        return Reading(tuple(typed(self.page)), Turn(page.image.size, self.quarters))


def saying(zoom, text=None, is_there="Yes", family=SMOLVLM, **more):
    def script(call):
        if IS_THERE in call.text:
            return is_there
        if "Text on the page" in call.text:
            return zoom if text is None else text
        return "[0.0, 0.1, 0.2, 0.2]" if "bounding box" in call.text else zoom

    return ScriptedEngine(script, family=family, **{"logprob": lambda call: -0.03} | more)


async def events_of(
    engine, question, page=FORM, reader=None, detector=None, image=None, quoter=None, **options
):
    image = image or Image.new("RGB", SIZE, "white")
    quote = Judges(None, None, quoter).quote
    aids = Aids([Page(image, 5, number=4)], reader or Typed(page), detector, quote=quote)
    turns = [Message.user(Picture(image), question)]
    return [each async for each in answer(VisionModel.of(engine), turns, Options(**options), aids)]


async def asked(*arguments, **options) -> Answer:
    return (await events_of(*arguments, **options))[-1]


def place(text, page=FORM):
    row, line = next((n, line) for n, line in enumerate(page.split("\n")) if text in line)
    start = line.index(text)
    return Box(start * LETTER, row * LINE, (start + len(text)) * LETTER, (row + 1) * LINE)


def looks(engine):
    return sum("Text on the page" not in call.text for call in engine.calls)


def prompts(engine):
    return [call.text for call in engine.calls if "Text on the page" in call.text]


def pictures(engine):
    return sum(len(call.pictures) for call in engine.calls)
