"""The served model and those that jobs have made: list, download and delete."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from ....models.errors import InputError
from ...runtime import CurrentRuntime, Runtime
from ...schemas.chat import DIRECT
from ...schemas.models import ModelCard, ModelDeleted, ModelList, TrainingBody
from ...storage.catalog import Entry
from ..zips import zipped

router = APIRouter(prefix="/v1/models", tags=["OpenAI-compatible"])


@router.get("")
async def list_models(
    runtime: CurrentRuntime,
    trained: Annotated[bool, Query(description="Only trained ones, each once.")] = False,
) -> ModelList:
    """The served model, then trained ones. Each is also `NAME:direct`, which never zooms."""
    served = [] if trained else [await _served_card(runtime)]
    made = await asyncio.to_thread(lambda: [_card(e, runtime) for e in runtime.catalog.entries()])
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
def download_model(name: str, runtime: CurrentRuntime) -> StreamingResponse:
    """A trained model, as a zip of a folder that PEFT or transformers loads."""
    entry = runtime.catalog.get(name.removesuffix(DIRECT))
    headers = {"Content-Disposition": f'attachment; filename="{entry.name}.zip"'}
    return StreamingResponse(zipped(entry.files()), headers=headers, media_type="application/zip")


@router.get("/{name:path}")
async def describe_model(name: str, runtime: CurrentRuntime) -> ModelCard:
    """One entry of the list."""
    card, plain = await _served_card(runtime), name.removesuffix(DIRECT)
    if plain != card.id:
        card = await asyncio.to_thread(lambda: _card(runtime.catalog.get(plain), runtime))
    return card.model_copy(update={"id": name})


@router.delete("/{name:path}")
async def delete_model(name: str, runtime: CurrentRuntime) -> ModelDeleted:
    """Delete a trained model. Those that were made from it go on working."""
    if name.endswith(DIRECT):
        message = f"That is a second name of {name.removesuffix(DIRECT)!r}, and goes with it."
        raise InputError(message, param="model")
    await asyncio.to_thread(runtime.catalog.delete, name)
    await runtime.trained.unload_deleted()
    return ModelDeleted(id=name)


async def _served_card(runtime: Runtime) -> ModelCard:
    model = await runtime.base()
    return ModelCard(id=model.engine.name, dialect=model.dialect.name)


def _card(entry: Entry, runtime: Runtime) -> ModelCard:
    manifest, served = entry.manifest, runtime.served.loaded
    training = TrainingBody(
        job=manifest.job,
        base=manifest.base,
        base_revision=manifest.base_revision,
        parts=[part for part in ("checkpoint", "adapter", "calibration") if getattr(entry, part)],
        unavailable=runtime.trained.obstacle(entry, served.engine) if served else None,
    )
    return ModelCard(
        id=entry.name, created=manifest.created, dialect=manifest.dialect, trained=training
    )
