"""How a route gets at what the process holds."""

from typing import Annotated

from fastapi import Depends, Request

from ..runtime import Runtime
from ..service.resources import Resources


async def _runtime(request: Request) -> Runtime:
    return request.app.state.runtime


async def _resources(request: Request) -> Resources:
    return request.app.state.runtime.resources


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
CurrentResources = Annotated[Resources, Depends(_resources)]
