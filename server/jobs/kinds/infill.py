"""The `infill` job: every story of a data set, infilled."""

import asyncio
import hashlib
import zipfile
from collections.abc import Iterable, Iterator, Mapping

from ....models.atomic import replacing
from ....models.errors import NoResult, ViscotError
from ....pipelines.evaluation.attempts import Attempt
from ....pipelines.events import Notice, result_of
from ....pipelines.infilling import Infilled, Visual, infill
from ....pipelines.infilling.stories import request_for
from ...schemas.infill_jobs import InfillJobRequest, InfillJobResult, StoryLine
from ...service.infill_bodies import InfillBodies
from ..kind import Kind
from ..rows import write_lines
from ..stories import Corpus, Sequenced, check_work, models_for, weights_of, within_limits


class InfillJob(Kind[InfillJobRequest, Sequenced, StoryLine]):
    request_type, record_type = InfillJobRequest, StoryLine

    def check(self) -> int:
        corpus = Corpus.read(self.request, self.context)
        self._options = corpus.options
        self._stories = within_limits(
            corpus.stories[: self.request.limit],
            lambda each: check_work(self.context, corpus.options, each.story),
            self.context,
            self.request.skip_bad,
        )
        return len(self._stories)

    async def load(self) -> Mapping[str, str]:
        self._models = await models_for(self.context, self._options, self._stories)
        return {role: str(weights) for role, weights in weights_of(self._models).items()}

    def items(self) -> Iterator[Sequenced]:
        return iter(self._stories)

    async def work(self, item: Sequenced, attempt: Attempt) -> StoryLine:
        story, max_pixels = item.story, self.context.settings.max_pixels

        async def run() -> Infilled:
            request = await request_for(story, self._options, item.pool, max_pixels)
            return await result_of(infill(request, self._models), Infilled)

        infilled = await attempt(run)
        if isinstance(infilled, ViscotError):
            return StoryLine(id=story.id, title=story.title, error=str(infilled))
        reply = await asyncio.to_thread(InfillBodies(keep=self._keep).result, infilled)
        return StoryLine.model_validate(dict(reply) | {"id": story.id, "title": story.title})

    def fold(self, records: Iterable[StoryLine]) -> InfillJobResult:
        result, images = InfillJobResult(stories=0, new_steps=0, errors=0), set[str]()
        first_error = None
        for line in records:
            result.stories += 1
            result.new_steps += sum(step.origin == "infill" for step in line.steps)
            result.errors += line.error is not None
            first_error = first_error or line.error
            images.update(step.image for step in line.steps if step.image)
        if result.errors == result.stories:
            raise NoResult(f"No story could be infilled. The first error: {first_error}")
        write_lines(self.context.output / "stories.jsonl", records)
        if images:
            with zipfile.ZipFile(self.context.output / "images.zip", "w") as archive:
                for name in sorted(images):
                    archive.write(self.context.scratch / name, name)
        if result.errors:
            message = f"{result.errors:,} of {result.stories:,} stories failed. The first: "
            self.context.warn(Notice("stories_with_errors", f"{message}{first_error}"))
        return result

    def _keep(self, visual: Visual | None) -> str | None:
        """Named by its pixels, and moved into place whole, so that doing a story again is safe."""
        if visual is None:
            return None
        name = f"images/{hashlib.sha256(visual.digest.encode()).hexdigest()[:24]}.jpg"
        path = self.context.scratch / name
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as partial:
            visual.image.save(partial, "jpeg", quality=92)
        return name
