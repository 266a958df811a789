"""A model's replies and a reader's pages, kept on disk so that a second try takes seconds.

The file holds pickles: give it only one that you made.
"""

import asyncio
import hashlib
import pickle
import sqlite3
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from viscot.models.embedders import Embedder, Vectors, load_embedder
from viscot.models.engine import Completion, Decoding, Delta, Engine, Message, complete
from viscot.models.engines import EngineSpec, load_engine
from viscot.models.ocr import PaddleOcr
from viscot.models.quoter import EncoderQuoter, Quote, Quoter
from viscot.models.reranker import CrossEncoderReranker, Reranker
from viscot.models.views import View
from viscot.pipelines.documents.desk import Desk
from viscot.pipelines.meanings import Meanings
from viscot.pipelines.pages.decoder import Page
from viscot.pipelines.pages.readers import PageReader, Reader, Reading
from viscot.pipelines.visual_cot import VisionModel
from viscot.server.settings import Settings


class Memory:
    def __init__(self, path: Path | None) -> None:
        self._db = sqlite3.connect(
            path or ":memory:", isolation_level=None, timeout=60, check_same_thread=False
        )
        self._db.execute("pragma synchronous = off")
        self._db.execute("create table if not exists kept (key text primary key, value blob)")

    def has(self, about: object) -> bool:
        return bool(self._db.execute("select 1 from kept where key = ?", (_key(about),)).fetchone())

    async def recall(self, about: object, make: Callable[[], Awaitable[Any]]) -> Any:
        key = _key(about)
        if row := self._db.execute("select value from kept where key = ?", (key,)).fetchone():
            return pickle.loads(row[0])
        value = await make()
        self._db.execute("insert or replace into kept values (?, ?)", (key, pickle.dumps(value)))
        return value


def remembered(path: Path | None, model: str | None = None) -> tuple[VisionModel, Desk]:
    """The default models, or another that answers."""
    memory, ocr = Memory(path), PaddleOcr()
    engine = RememberedEngine(load_engine(EngineSpec(Path(mkdtemp()), model)), memory)
    encoder = RememberedEncoder(load_embedder(Settings().label_encoder), memory)
    reader = RememberedReader(Reader(lambda: asyncio.sleep(0, ocr)), memory)
    reranker = partial(asyncio.sleep, 0, RememberedReranker(memory))
    quoter = partial(asyncio.sleep, 0, RememberedQuoter(memory))
    meanings = Meanings(partial(asyncio.sleep, 0, encoder))
    return VisionModel.of(engine), Desk(reader, meanings, None, reranker, quoter)


def _key(about: object) -> str:
    return hashlib.sha256(repr(about).encode()).hexdigest()


class RememberedEngine:
    def __init__(self, engine: Engine, memory: Memory) -> None:
        self._engine, self._memory = engine, memory
        self.name, self.revision = engine.name, engine.revision
        self.family, self.capabilities = engine.family, engine.capabilities

    async def generate(
        self, messages: Sequence[Message], decoding: Decoding
    ) -> AsyncGenerator[Delta | Completion]:
        turns = [
            [
                each if isinstance(each, str) else View.of(each, self.family, None).key
                for each in m.parts
            ]
            for m in messages
        ]
        plain = replace(decoding, cache_salt=None, seed=None, expected="")
        about = self.name, turns, plain
        reply = await self._memory.recall(about, lambda: complete(self._engine, messages, decoding))
        yield Delta(reply.text, reply.tokens)
        yield reply

    async def close(self) -> None:
        await self._engine.close()


class RememberedReader:
    def __init__(self, reader: PageReader, memory: Memory) -> None:
        self._reader, self._memory = reader, memory

    async def read(self, page: Page) -> Reading:
        about = page.image.size, hashlib.sha256(page.image.tobytes()).hexdigest()
        return await self._memory.recall(about, lambda: self._reader.read(page))


class RememberedReranker:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._name = memory, Settings().reranker

    @cached_property
    def _reranker(self) -> Reranker:
        return CrossEncoderReranker(self._name)

    async def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        async def score(passage: str) -> float:
            return (await self._reranker.scores(query, [passage]))[0]

        recalls = (((self._name, query, each), partial(score, each)) for each in passages)
        return [await self._memory.recall(*each) for each in recalls]


class RememberedQuoter:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._name = memory, Settings().quoter

    @cached_property
    def _quoter(self) -> Quoter:
        return EncoderQuoter(self._name)

    async def quote(self, question: str, passage: str) -> Quote:
        about = self._name, question, passage
        return await self._memory.recall(about, lambda: self._quoter.quote(question, passage))


class RememberedEncoder:
    def __init__(self, encoder: Embedder, memory: Memory) -> None:
        self._encoder, self._memory = encoder, memory

    async def embed_texts(self, texts: Sequence[str]) -> Vectors:
        made: dict[str, Vectors] = {}

        async def vector(at: int) -> Vectors:
            if texts[at] not in made:  # the first that is missing brings the next with it
                some = [each for each in texts[at:] if not self._memory.has(self._about(each))]
                made.update(zip(some, await self._encoder.embed_texts(some), strict=True))
            return made[texts[at]]

        recalls = ((self._about(text), partial(vector, at)) for at, text in enumerate(texts))
        return np.array([await self._memory.recall(*each) for each in recalls])

    def _about(self, text: str) -> tuple[str, str]:
        return self._encoder.name, text
