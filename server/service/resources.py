"""All that a service or a job works with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

from ...pipelines.documents.desk import Desk
from ...pipelines.meanings import Meanings
from ...pipelines.pages.decoder import Page
from ...pipelines.pages.readers import Reader
from ...pipelines.visual_cot import Aids
from ..pool import roles
from ..pool.model_pool import ModelPool
from ..pool.traffic import Traffic
from ..settings import Settings
from ..settings.mode import Mode
from ..storage.files import Files
from .images import ImageSources

MakePool = Callable[[Settings, Mode, Traffic], ModelPool]


@dataclass(frozen=True)
class Resources:
    settings: Settings
    mode: Mode
    pool: ModelPool
    files: Files
    images: ImageSources
    traffic: Traffic
    desk: Desk

    @classmethod
    def of(cls, settings: Settings, mode: Mode, make_pool: MakePool = ModelPool) -> Self:
        traffic, files = Traffic(settings.max_requests), Files(settings.data_dir / "files")
        pool, images = make_pool(settings, mode, traffic), ImageSources(settings, files)
        desk = Desk(
            Reader(partial(pool.get, roles.ocr)),
            Meanings(partial(pool.get, roles.label_encoder)),
            partial(pool.get, roles.detector),
            partial(pool.get, roles.reranker),
            partial(pool.get, roles.quoter),
        )
        return cls(settings, mode, pool, files, images, traffic, desk)

    def aids(self, *pages: Page) -> Aids:
        return self.desk.aids(*pages)
