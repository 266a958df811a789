"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from ..runtime import Runtime
from .access import OPEN_PATHS
from .bodies import InteractiveRoute
from .errors import DOCUMENTED, handle_errors
from .gate import Gate
from .metrics import Metrics
from .observer import REQUEST_ID, Observer
from .routes import answer, chat, extract, files, health, infill, jobs, models, web

ROUTERS = [
    each.router for each in (answer, extract, chat, infill, files, jobs, models, health, web)
]


def create_app(runtime: Runtime) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await runtime.start()
        try:
            yield
        finally:
            await runtime.close()

    app = _Application(
        title="viscot-server",
        summary="Makes a vision-language model look twice, and shows where it looked.",
        version=version("viscot-server"),
        lifespan=lifespan,
        responses=DOCUMENTED,
        redoc_url=None,
    )
    app.state.runtime, app.state.metrics = runtime, Metrics(runtime)
    app.add_middleware(Gate, runtime.resources, _interactive)  # each wraps those before it
    if origins := runtime.resources.settings.cors_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=[REQUEST_ID, "Retry-After", "Content-Disposition"],
        )
    app.add_middleware(Observer, app.state.metrics, _interactive)
    handle_errors(app)
    for router in ROUTERS:
        app.include_router(router)
    return app


def _interactive(path: str) -> str | None:
    """The template of the interactive route that has this path, if one has."""
    routes = (r for router in ROUTERS for r in router.routes if isinstance(r, InteractiveRoute))
    return next((route.path for route in routes if route.path_regex.match(path)), None)


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The gate checks the key, so no route declares it. This gives /docs its Authorize."""
        schema = super().openapi()
        if self.state.runtime.resources.settings.api_key:
            schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            for path, operations in schema["paths"].items():
                for operation in operations.values():
                    operation["security"] = [] if OPEN_PATHS.fullmatch(path) else [{"key": []}]
        return schema
