"""What only some engines do: sleep, die, or run elsewhere."""

from typing import Protocol

from ..engine import Engine
from ..errors import EngineDead


class Sleeper(Protocol):
    """What an engine with `Capability.SLEEP` can do."""

    async def sleep(self) -> None:
        """Finish the calls under way, and free the GPU. Further calls are refused."""

    async def wake(self) -> None: ...


def check_alive(engine: Engine) -> None:
    """Raise `EngineDead` if the engine has died. Those that can have a `death`, which says why."""
    if death := getattr(engine, "death", None):
        raise EngineDead(death)


async def check_health(engine: Engine) -> None:
    """Raise `EngineUnavailable` unless it can answer. One that runs elsewhere has a `check`."""
    check_alive(engine)
    if check := getattr(engine, "check", None):
        await check()
