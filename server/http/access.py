"""Who may call: whoever has the key, and of all the pages in a browser, ours and those named."""

import base64
import hmac
import re
from contextlib import suppress

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ...models.errors import Forbidden
from ..settings.access import AccessSettings, is_address, name_in

OPEN_PATHS = re.compile(r"/|/health|/ready|/static/.*")
DOCS_PATHS = {"/docs", "/openapi.json"}

_LOCAL_ENDINGS = (".localhost", ".internal")  # reserved: no site can have such a name


def check_access(request: Request, settings: AccessSettings) -> None:
    if settings.api_key:
        _check_key(request, settings.api_key)
    elif "origin" in request.headers or not settings.allow_no_key:
        _check_host(request, settings)  # on an open network, programs may use any name
    if request.method not in ("GET", "HEAD") and not _is_welcome(request, settings):
        raise Forbidden(
            "Another site's page can't use this server. The operator can allow it with "
            "--cors-origin, or name this server's own proxy with --allowed-host.",
            code="foreign_origin",
        )


def _check_key(request: Request, key: SecretStr) -> None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    offered = credentials.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    # An address bar can't send a bearer key, but it can ask for a password. The browser then
    # sends that unasked, for any site's page, so it opens nothing but the docs.
    is_docs = request.scope["path"] in DOCS_PATHS
    if is_docs and scheme.lower() == "basic":
        with suppress(ValueError):
            offered = base64.b64decode(credentials).partition(b":")[2]
    if hmac.compare_digest(offered, key.get_secret_value().encode()):
        return
    if is_docs:
        message = "Give this server's API key as the password, with any user name."
        raise HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="viscot"'})
    message = "This server needs its API key, as `Authorization: Bearer KEY`."
    raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _check_host(request: Request, settings: AccessSettings) -> None:
    """A site that points its own name at this machine is the same origin to a browser."""
    name = name_in(request.headers.get("host", "localhost"))
    is_local = name == "localhost" or name.endswith(_LOCAL_ENDINGS) or is_address(name)
    if not (is_local or name in settings.allowed_host):
        raise Forbidden(
            f"This server has no API key, and was not told that {name[:253]!r} is its name. The "
            "operator can set --api-key or --allowed-host.",
            code="unknown_host",
        )


def _is_welcome(request: Request, settings: AccessSettings) -> bool:
    """No page can set Origin or Sec-Fetch-Site, nor another site's any header without leave."""
    headers = request.headers
    origin = headers.get("origin")
    if origin in settings.cors_origin:
        return True
    if site := headers.get("sec-fetch-site"):  # sent over HTTPS and to localhost
        return site in ("same-origin", "none")
    if origin is None or settings.api_key:
        return True
    own = (headers.get("host"), headers.get("x-forwarded-host"))
    return origin.partition("://")[2] in own or name_in(origin) in settings.allowed_host
