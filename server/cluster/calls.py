"""Calls between replicas, which outlast a replica's death."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar, cast

from ray.exceptions import ObjectLostError, RayActorError
from ray.serve.exceptions import DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle, DeploymentResponse

from ...models.errors import EngineUnavailable, ViscotError

Result = TypeVar("Result")

LOST = (RayActorError, ObjectLostError, DeploymentUnavailableError)
TRIES = 3  # bounded, since the work itself may be what kills them


async def call(method: DeploymentHandle[Any], *arguments: object) -> Any:
    """Of a method that returns its errors through `told`. Cancelling this cancels the work."""
    for _ in range(TRIES):
        response = cast(DeploymentResponse[Any], method.remote(*arguments))
        try:
            result = await response
        except LOST:
            continue
        except asyncio.CancelledError:
            response.cancel()
            raise
        if isinstance(result, ViscotError):
            raise result
        return result
    raise lost(method)


async def told(work: Awaitable[Result]) -> Result | ViscotError:
    """Ray would wrap a raised error's message in its traceback."""
    try:
        return await work
    except ViscotError as error:
        return error


def lost(deployment: DeploymentHandle[Any]) -> EngineUnavailable:
    message = f"A replica of {deployment.deployment_name} died, and no other finished its work."
    return EngineUnavailable(message, code="replica_lost")
