"""Files of text pages and scans, and a desk that reads them without weights."""

from support.labels import meanings
from support.pdfs import pdf, stream
from support.reading import typed
from support.reranking import SpellingReranker
from viscot.pipelines.documents.desk import Desk
from viscot.pipelines.events import Notice
from viscot.pipelines.pages.documents import Document
from viscot.pipelines.pages.readers import Reading
from viscot.pipelines.pages.turns import Turn

FONT = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
PICTURE = "q 288 0 0 144 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q"


class Scan(str):
    """A page whose words only OCR gives."""


def content(text):
    lines = " ".join(f"({line}) '" for line in text.split("\n"))
    return PICTURE if isinstance(text, Scan) else f"BT /F 5 Tf 6 TL 9 140 Td {lines} ET"


def file_of(texts, catalog=""):
    pages = [f"/Contents {3 + index} 0 R" for index in range(len(texts))]
    return pdf(pages, *map(stream, map(content, texts)), resources=FONT, catalog=catalog)


class Library:
    """One file, and a reader that knows what each of its pages shows."""

    def __init__(
        self, *texts, shown=None, catalog="", reranker=None, labels=None, quoter=None, **synonyms
    ):
        self.data, self.shown = file_of(texts, catalog), shown or texts
        self.pages_read, self.reranker = [], SpellingReranker(**synonyms)
        self.desk = Desk(self, labels or meanings(), None, reranker or self._reranker, quoter)

    @property
    def document(self):
        return Document.of(self.data, None)

    async def read(self, page):
        self.pages_read.append(page.number)
        return Reading(tuple(typed(self.shown[page.number - 1])), Turn(page.image.size))

    async def events(self, query, document=None):
        return [each async for each in self.desk.finder.ranked(document or self.document, query)]

    async def search(self, query, document=None):
        """The best page, and the codes of the warnings."""
        events = await self.events(query, document)
        return events[-1].numbers[0], [each.code for each in events if isinstance(each, Notice)]

    async def _reranker(self):
        return self.reranker


def filler(count, kind=str):
    return [kind(f"Chapter {chr(97 + n % 26) * 3} tells of rivers and hills") for n in range(count)]
