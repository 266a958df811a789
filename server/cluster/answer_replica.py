"""A replica that holds the model: the whole application, with its share of the queue."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from ray.serve.handle import DeploymentHandle
from starlette.types import Message, Scope

from ...models.errors import ViscotError
from ..http.app import create_app
from ..jobs.kinds import KINDS
from ..jobs.queue import Queue
from ..monitoring.logs import configure_logs
from ..runtime import Runtime
from ..settings import load_settings
from ..settings.mode import SERVER
from .calls import told
from .image_replica import ReplicaPool
from .metrics import Scrape
from .shared_jobs import Assignment, Done, Helper, SharedRun
from .train_task import TrainElsewhere


class Answering:
    async def __init__(self, flags: dict[str, Any], illustrating: DeploymentHandle[Any]) -> None:  # pyright: ignore[reportGeneralTypeIssues]
        """Until this returns, Serve sends the replica no request, and it claims no job."""
        configure_logs(settings := load_settings(**flags))
        KINDS["train"] = TrainElsewhere
        pool, queue = partial(ReplicaPool, illustrating), partial(Queue, run_type=SharedRun)
        self._runtime = Runtime(settings, SERVER, pool, queue)
        await self.load(self._runtime)
        self._app, self._helper = create_app(self._runtime), Helper(self._runtime.resources)
        self._lifespan = AsyncExitStack()
        await self._lifespan.enter_async_context(self._app.router.lifespan_context(self._app))

    async def load(self, runtime: Runtime) -> None:
        await runtime.resources.pool.served.get()

    async def respond(self, scope: Scope, body: bytes) -> AsyncGenerator[list[Message]]:
        """One HTTP request, both passes and all. The first batch of messages is empty."""
        received, sent = asyncio.Queue[Message](), asyncio.Queue[Message]()
        received.put_nowait({"type": "http.request", "body": body})
        task = asyncio.create_task(self._app(scope, received.get, sent.put))
        task.add_done_callback(lambda _: sent.put_nowait({}))
        try:
            yield []
            while not (task.done() and sent.empty()):
                batch = [await sent.get(), *(sent.get_nowait() for _ in range(sent.qsize()))]
                yield [message for message in batch if message]
        finally:
            task.cancel()

    async def work(self, assignment: Assignment, item: object) -> Done | ViscotError:
        """One item of a job, whichever replica holds that job."""
        return await told(self._helper.work(assignment, item))

    async def scrape(self) -> Scrape:
        return await asyncio.to_thread(Scrape.of, self._app.state.metrics)

    async def check_health(self) -> None:
        """Serve replaces a replica whose engine has died."""
        await self._runtime.resources.pool.check()

    async def __del__(self) -> None:
        """Serve calls this before it stops a replica. A running job goes back to the queue."""
        if lifespan := getattr(self, "_lifespan", None):
            await lifespan.aclose()
