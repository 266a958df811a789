"""Typed pages as a document, and a model that reads fields from their text."""

import re

from PIL import Image

from support.labels import meanings
from support.reading import typed
from support.scripted import ScriptedEngine
from viscot.pipelines.documents.desk import Desk
from viscot.pipelines.documents.extraction.proofreading import COPY
from viscot.pipelines.grounding.page_text import IS_THERE
from viscot.pipelines.pages.decoder import Page
from viscot.pipelines.pages.documents import Document
from viscot.pipelines.pages.readers import Reading
from viscot.pipelines.pages.turns import Turn

SIZE = 1200, 800


class TypedFile:
    """It is the reader of its own pages too."""

    def __init__(self, *pages, **synonyms):
        self.pages = pages
        self.document = Document(b"", range(1, len(pages) + 1), self._draw)
        self.desk = Desk(self, meanings(**synonyms))

    def _draw(self, number):
        return Page(Image.new("RGB", SIZE, "white"), len(self.pages), number=number)

    async def read(self, page):
        return Reading(tuple(typed(self.pages[page.number - 1])), Turn(SIZE))


def knowing(written="{}", copied=None, **values):
    """It says each field's value by name, knows that no other is there, and proofreads well."""

    def script(call):
        if call.decoding.json_schema:
            return written
        if COPY in call.text:
            return "\n".join(values.values()) if copied is None else copied
        names = re.findall(r"What is the ([\w ]+?)(?: \(|\?)", call.text)
        value = values.get(names[-1].replace(" ", "_")) if names else None
        if IS_THERE in call.text:
            return "Yes" if value else "No"
        return value or "None"

    return ScriptedEngine(script, logprob=lambda call: -0.03)


def form(required=(), **properties):
    typed = {name: {"type": t} if isinstance(t, str) else t for name, t in properties.items()}
    return {"type": "object", "properties": typed, "required": list(required)}
