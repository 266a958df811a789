"""/v1/models"""

import os
from pathlib import Path

from ...server.schemas.models import ModelCard, ModelDeleted, ModelList
from .blocking import blocking
from .session import Resource, route


class AsyncModels(Resource):
    async def list(self, *, trained: bool = False) -> list[ModelCard]:
        """The served model, and those that jobs have made. `trained` lists only the latter."""
        params = {"trained": trained}
        return (await self._session.call(ModelList, "GET", "/v1/models", params=params)).data

    async def get(self, name: str) -> ModelCard:
        return await self._session.call(ModelCard, "GET", route("models", name))

    async def download(self, name: str, path: str | os.PathLike[str]) -> Path:
        """Save a model that a job has made, as a zip."""
        return await self._session.download(route("models", name, "content"), path)

    async def delete(self, name: str) -> ModelDeleted:
        """Remove a model that a job has made."""
        return await self._session.call(ModelDeleted, "DELETE", route("models", name))


class Models(Resource):
    list = blocking(AsyncModels.list)
    get = blocking(AsyncModels.get)
    download = blocking(AsyncModels.download)
    delete = blocking(AsyncModels.delete)
