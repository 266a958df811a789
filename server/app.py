"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from .errors import DOCUMENTED, handle_errors
from .gate import Gate
from .routes import answer, chat, files, health, infill, jobs
from .runtime import Runtime


def create_app(runtime: Runtime) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await runtime.start()
        try:
            yield
        finally:
            await runtime.close()

    app = FastAPI(
        title="viscot-server",
        summary="Makes a vision-language model look twice, and shows where it looked.",
        version=version("viscot-server"),
        lifespan=lifespan,
        responses=DOCUMENTED,
        redoc_url=None,
    )
    app.state.runtime = runtime
    app.add_middleware(Gate, runtime=runtime)
    handle_errors(app)
    for routes in (answer, chat, infill, files, jobs, health):
        app.include_router(routes.router)
    return app
