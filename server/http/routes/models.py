"""The served model and those that jobs have made: list, download and delete."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from ....models.errors import InputError
from ...schemas.chat import DIRECT
from ...schemas.models import ModelCard, ModelDeleted, ModelList, TrainingBody
from ...service.resources import Resources
from ...storage.catalog import Entry
from ..state import CurrentResources
from ..zips import zipped

router = APIRouter(prefix="/v1/models", tags=["OpenAI-compatible"])


@router.get("")
async def list_models(
    resources: CurrentResources,
    trained: Annotated[bool, Query(description="Only trained ones, each once.")] = False,
) -> ModelList:
    """The served model, then trained ones. Each is also `NAME:direct`, which never zooms."""
    served = [] if trained else [await _served_card(resources)]
    made = await asyncio.to_thread(
        lambda: [_card(e, resources) for e in resources.pool.catalog.entries()]
    )
    cards = []
    for card in served + made:
        cards.append(card)
        if not trained and not (card.trained and card.trained.unavailable):
            cards.append(card.model_copy(update={"id": card.id + DIRECT}))
    return ModelList(data=cards)


@router.get(
    "/{name}/content",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": {}}}},
)
def download_model(name: str, resources: CurrentResources) -> StreamingResponse:
    """A trained model, as a zip of a folder that PEFT or transformers loads."""
    entry = resources.pool.catalog.get(name.removesuffix(DIRECT))
    headers = {"Content-Disposition": f'attachment; filename="{entry.name}.zip"'}
    return StreamingResponse(zipped(entry.files()), headers=headers, media_type="application/zip")


@router.get("/{name:path}")
async def describe_model(name: str, resources: CurrentResources) -> ModelCard:
    """One entry of the list."""
    card, plain = await _served_card(resources), name.removesuffix(DIRECT)
    if plain != card.id:
        card = await asyncio.to_thread(lambda: _card(resources.pool.catalog.get(plain), resources))
    return card.model_copy(update={"id": name})


@router.delete("/{name:path}")
async def delete_model(name: str, resources: CurrentResources) -> ModelDeleted:
    """Delete a trained model. Those that were made from it go on working."""
    if name.endswith(DIRECT):
        message = f"That is a second name of {name.removesuffix(DIRECT)!r}, and goes with it."
        raise InputError(message, param="model")
    await asyncio.to_thread(resources.pool.catalog.delete, name)
    await resources.pool.trained.unload_deleted()
    return ModelDeleted(id=name)


async def _served_card(resources: Resources) -> ModelCard:
    model = await resources.pool.base()
    return ModelCard(id=model.engine.name, dialect=model.dialect.name)


def _card(entry: Entry, resources: Resources) -> ModelCard:
    manifest, served = entry.manifest, resources.pool.served.loaded
    training = TrainingBody(
        job=manifest.job,
        base=manifest.base,
        base_revision=manifest.base_revision,
        parts=[part for part in ("checkpoint", "adapter", "calibration") if getattr(entry, part)],
        unavailable=resources.pool.trained.obstacle(entry, served.engine) if served else None,
    )
    return ModelCard(
        id=entry.name, created=manifest.created, dialect=manifest.dialect, trained=training
    )
