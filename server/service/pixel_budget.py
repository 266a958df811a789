"""The budget of decoded pixels: a small file can be a large image."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ...models.errors import Busy, TooLarge


@dataclass(eq=False)
class Claim:
    """One image's pixels. Giving them back takes no lock, so that a finalizer may do it."""

    pixels: int = 0

    def release(self) -> None:
        self.pixels = 0


_request_claims: ContextVar[list[Claim]] = ContextVar("claims")


class PixelBudget:
    """Nobody waits for room: requests that each hold half their images would wait for ever."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._requests: dict[int, list[Claim]] = {}
        self._decoding: set[Claim] = set()  # a decoder may outlast its request
        self._lock = threading.Lock()  # decoders claim from their own threads

    @property
    def held(self) -> int:
        return _total(self._decoding.union(*list(self._requests.values())))

    @contextmanager
    def for_request(self) -> Iterator[None]:
        """Whatever is claimed inside the block stops counting at its end."""
        claims = list[Claim]()
        self._requests[id(claims)] = claims
        token = _request_claims.set(claims)
        try:
            yield
        finally:
            _request_claims.reset(token)
            del self._requests[id(claims)]

    @contextmanager
    def decoding(self) -> Iterator[Claim]:
        """A claim that counts at least to the end of the block."""
        self._decoding.add(claim := Claim())
        try:
            yield claim
        except BaseException:
            claim.release()  # the request may go on to another page
            raise
        finally:
            self._decoding.remove(claim)

    def take(self, claim: Claim, pixels: int) -> None:
        own = _request_claims.get([])
        with self._lock:
            if _total(own) + pixels > self._limit:
                message = (
                    f"The request's images have more than the limit of {self._limit:,} pixels."
                )
                raise TooLarge(message, code="too_many_pixels")
            if self.held + pixels > self._limit:
                raise Busy(
                    f"The server holds nearly its limit of {self._limit:,} decoded pixels. Try "
                    "again shortly."
                )
            claim.pixels = pixels
            own[:] = (*(each for each in own if each.pixels), claim)


def _total(claims: Iterable[Claim]) -> int:
    return sum(claim.pixels for claim in claims)
