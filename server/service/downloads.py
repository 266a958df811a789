"""Fetching a caller's URL without letting it reach the server's own network."""

import asyncio
import socket
from functools import cache
from ipaddress import IPv6Address, IPv6Network, ip_address

import httpx

from ...models.errors import InputError, TooLarge
from .byte_budget import Hold

SECONDS = 30
MAX_REDIRECTS = 5

_NAT64 = IPv6Network("64:ff9b::/96")  # ends in the IPv4 address that it reaches
_certificates = cache(httpx.create_ssl_context)


async def download(url: str, max_bytes: int, allow_private: bool, hold: Hold) -> bytes:
    size = 0

    def count(more: int) -> None:
        nonlocal size
        if (size := size + more) > max_bytes:
            message = f"The image at the URL is larger than the limit of {max_bytes >> 20} MB."
            raise TooLarge(message)
        hold(more)

    try:
        async with asyncio.timeout(SECONDS):
            target = httpx.URL(url)
            for _ in range(MAX_REDIRECTS + 1):
                outcome = await _get(target, await _addresses(target, allow_private), count)
                if isinstance(outcome, bytes):
                    return outcome
                target = outcome
    except TimeoutError as error:
        raise InputError(f"The image's URL took more than {SECONDS} seconds.") from error
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError) as error:
        raise InputError(f"The image's URL can't be fetched: {error}") from error
    raise InputError(f"The image's URL redirects more than {MAX_REDIRECTS} times.")


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        translated = ip_address(ip.packed[-4:]) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    is_special = ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False)
    return ip.is_global and not is_special


async def _addresses(url: httpx.URL, allow_private: bool) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InputError("An image's URL must be http or https, with a valid host and port.")
    found = await asyncio.get_running_loop().getaddrinfo(
        url.raw_host.decode(), None, type=socket.SOCK_STREAM
    )
    addresses = [str(address[0]) for *_, address in found]
    if not allow_private and not all(map(is_public, addresses)):
        raise InputError(
            f"{url.host} is a private, loopback or link-local address. The operator can allow "
            "those with --allow-private-urls.",
            code="private_url",
        )
    return addresses


async def _get(url: httpx.URL, addresses: list[str], count: Hold) -> bytes | httpx.URL:
    """The body, or where it redirects. Only checked addresses are dialled, never the name."""
    transport = httpx.AsyncHTTPTransport(verify=await asyncio.to_thread(_certificates))
    timeout = httpx.Timeout(SECONDS, connect=5)
    headers = {"Host": url.netloc.decode(), "Accept-Encoding": "identity", "User-Agent": "viscot"}
    try:
        async with (
            httpx.AsyncClient(transport=transport, timeout=timeout) as client,
            client.stream(
                "GET",
                url.copy_with(host=addresses[0]),
                headers=headers,
                extensions={"sni_hostname": url.raw_host.decode()},
            ) as response,
        ):
            if response.has_redirect_location:
                return url.join(response.headers["location"])
            return await _body(response, count)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return await _get(url, addresses[1:], count)


async def _body(response: httpx.Response, count: Hold) -> bytes:
    if not response.is_success:
        raise InputError(f"The image's URL gave {response.status_code} {response.reason_phrase}.")
    body = bytearray()
    # Object stores send gzip unasked. Other codings, or several, could unpack a chunk to gigabytes.
    is_gzip = response.headers.get("content-encoding", "").lower() == "gzip"
    async for chunk in response.aiter_bytes() if is_gzip else response.aiter_raw():
        count(len(chunk))
        body += chunk
    return bytes(body)
