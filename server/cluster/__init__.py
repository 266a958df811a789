"""The same application on Ray Serve. Nothing outside this package imports it, or Ray.

    Front ──by a hash of the image──▶ Answering ──▶ Illustrating
    keys, limits, files, following    the whole app,  diffusion and embedders
    jobs                              and the queue

`serve run` takes it as `viscot.server.cluster:app`, with settings as its arguments.
"""

from typing import Any

from ray import serve
from ray.serve.config import RequestRouterConfig

from ...models.errors import InputError
from ..settings import load_settings
from .answer_replica import Answering
from .front import Front
from .image_replica import Illustrating
from .shared_jobs import NAME

BY_IMAGE = "ray.serve.experimental.consistent_hash_router.ConsistentHashRouter"
REPLICA_REQUESTS = 64  # past this, an image's requests overflow to the next replica


def app(flags: dict[str, Any]) -> serve.Application:
    return application(flags, Answering, Illustrating)


def application(
    flags: dict[str, Any], answering: type[Answering], illustrating: type[Illustrating]
) -> serve.Application:
    """Each replica reads its own variables too, so a secret needn't be among the flags."""
    settings = load_settings(**flags)
    if not settings.database_url:
        raise InputError("Replicas share their jobs through PostgreSQL. Set database_url.")
    if not (settings.api_key or settings.allow_no_key):
        raise InputError("Other machines can reach a cluster. Set api_key, or allow_no_key.")
    illustrators = serve.deployment(name="Illustrating", max_ongoing_requests=8)(illustrating)
    answerers = serve.deployment(
        name=NAME,
        max_ongoing_requests=REPLICA_REQUESTS,
        request_router_config=RequestRouterConfig(request_router_class=BY_IMAGE),  # pyright: ignore[reportArgumentType]
    )(answering)
    # Serve would queue what is over its limit. Ours answers 429, so it must be met first.
    front = serve.deployment(name="Front", max_ongoing_requests=settings.max_requests + 10_000)(
        serve.ingress()(Front)
    )
    return front.bind(flags, answerers.bind(flags, illustrators.bind(flags)))
