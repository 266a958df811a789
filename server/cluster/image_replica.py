"""Replicas that hold the diffusion model and the embedders, and stand-ins that call them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, cast

from PIL.Image import Image
from ray.serve.handle import DeploymentHandle

from ...models.embedders import ImageEmbedder, Vectors
from ...models.errors import ViscotError
from ...models.illustrators import Brief
from ..monitoring.logs import configure_logs
from ..pool.infill_roles import InfillRoles
from ..pool.slots import Slot
from ..runtime import Runtime
from ..settings import load_settings
from .calls import call, told

Role = Literal["illustrator", "embedder", "light_embedder"]


@dataclass(frozen=True)
class About:
    name: str
    max_tokens: int
    paraphrase: float | None  # an embedder's
    has_eyes: bool


class Illustrating:
    def __init__(self, flags: dict[str, Any]) -> None:
        configure_logs(settings := load_settings(**flags))
        self.roles = roles = Runtime(settings, lazy=True).infilling
        if settings.preload_infill:
            for slot in (roles.light_embedder, roles.embedder, roles.illustrator):
                slot.start()

    async def about(self, role: Role) -> About | ViscotError:
        model: Any = await told(getattr(self.roles, role).get())
        if isinstance(model, ViscotError):
            return model
        paraphrase = getattr(model, "paraphrase", None)
        return About(model.name, model.max_tokens, paraphrase, isinstance(model, ImageEmbedder))

    async def run(self, role: Role, method: str, argument: object) -> object:
        if isinstance(model := await told(getattr(self.roles, role).get()), ViscotError):
            return model
        return await told(getattr(model, method)(argument))


class RemoteRoles(InfillRoles):
    """For an answering replica, which keeps only the writer."""

    def __init__(self, runtime: Runtime, replicas: DeploymentHandle[Any]) -> None:
        super().__init__(runtime)
        self.illustrator = cast(Slot[Any], _RemoteSlot(replicas, "illustrator"))
        self.embedder = cast(Slot[Any], _RemoteSlot(replicas, "embedder"))
        self.light_embedder = cast(Slot[Any], _RemoteSlot(replicas, "light_embedder"))


@dataclass(frozen=True)
class _RemoteSlot:
    replicas: DeploymentHandle[Any]
    role: Role

    def start(self) -> None:
        """Each of those replicas preloads for itself."""

    async def get(self) -> "_Remote":
        about: About = await call(self.replicas.about, self.role)
        return (_RemoteWithEyes if about.has_eyes else _Remote)(self, about)


class _Remote:
    """An `Illustrator` or an `Embedder`, by its role."""

    def __init__(self, slot: _RemoteSlot, about: About) -> None:
        self._slot = slot
        self.name, self.max_tokens, self.paraphrase = about.name, about.max_tokens, about.paraphrase

    async def truncates(self, text: str) -> bool:
        return await self._run("truncates", text)

    async def draw(self, briefs: Sequence[Brief]) -> list[Image | None]:
        return await self._run("draw", briefs)

    async def embed_texts(self, texts: Sequence[str]) -> Vectors:
        return (await self._run("embed_texts", texts)).copy()  # Ray's own is read-only

    async def _run(self, method: str, argument: object) -> Any:
        return await call(self._slot.replicas.run, self._slot.role, method, argument)


class _RemoteWithEyes(_Remote):
    async def embed_images(self, images: Sequence[Image]) -> Vectors:
        return (await self._run("embed_images", images)).copy()
