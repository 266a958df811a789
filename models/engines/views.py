"""A picture as a model's processor gets it, named by its content."""

import hashlib
from dataclasses import dataclass

from PIL.Image import Image

from ..engine import Picture
from ..families import Detail, Family


@dataclass(frozen=True)
class View:
    image: Image
    detail: Detail
    key: bytes  # a hash of all that decides its features

    @classmethod
    def of(cls, picture: Picture, family: Family, salt: str | None) -> "View":
        image = picture.view(family)
        digest = hashlib.sha256(repr((image.size, picture.detail, salt)).encode())
        digest.update(image.tobytes())
        return cls(image, picture.detail, digest.digest())
