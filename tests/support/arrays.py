"""An array's items, from typed pages."""

from support.extracting import TypedFile, form
from support.scripted import ScriptedEngine
from viscot.pipelines.documents.extraction.assembly import assemble
from viscot.pipelines.documents.extraction.dossier import Dossier
from viscot.pipelines.documents.extraction.schema import parse
from viscot.pipelines.documents.extraction.tables import rows_of
from viscot.pipelines.visual_cot import Options, VisionModel
from viscot.pipelines.visual_cot.run import Run

DATE = {"type": "string", "format": "date"}


class Filed(TypedFile):
    """`change` alters each line that is read, and `likely` stands in for a long file's search."""

    def __init__(self, *pages, change=lambda line: line, likely=None, **synonyms):
        super().__init__(*pages, **synonyms)
        self.change, self.seen = change, set()
        run = Run(VisionModel.of(ScriptedEngine(lambda call: "")), Options())
        self.dossier = Dossier(self.document, self.desk, run)
        if likely:

            async def found(query):
                return likely

            self.dossier.likely = found

    async def read(self, page):
        self.seen.add(page.number)
        reading = await super().read(page)
        return reading.of(page.image, list(map(self.change, reading.lines)))

    async def array(self, item, name="items", **bounds):
        """Its data, and the fields by pointer."""
        rows = parse(form(**{name: {"type": "array", "items": item, **bounds}})).members[name]
        return assemble(rows, {rows: await rows_of(rows, self.dossier)})

    async def values(self, **properties):
        data, _ = await self.array(form(**properties))
        return [tuple(item.values()) for item in data]

    async def priced(self):
        return await self.values(description="string", amount="number")
