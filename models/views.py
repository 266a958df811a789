"""A picture as a model's processor gets it, named by its content."""

import hashlib
from dataclasses import dataclass, replace

from PIL.Image import Image

from .engine import Picture
from .families import Family
from .types import Detail


@dataclass(frozen=True)
class View:
    image: Image
    detail: Detail
    key: bytes  # a hash of all that decides its features
    tiles: tuple[tuple["View", ...], ...] = ()  # the picture's close-ups, in rows
    small: "View | None" = None  # with tiles: the view without them

    @classmethod
    def of(cls, picture: Picture, family: Family, salt: str | None) -> "View":
        if picture.tiles:
            small = cls.of(replace(picture, tiles=()), family, salt)
            rows = tuple(tuple(cls.of(Picture(t), family, salt) for t in r) for r in picture.tiles)
            keys = small.key, [[tile.key for tile in row] for row in rows]
            return cls(
                small.image, "low", hashlib.sha256(repr(keys).encode()).digest(), rows, small
            )
        image = picture.view(family)
        digest = hashlib.sha256(repr((image.size, picture.detail, salt)).encode())
        digest.update(image.tobytes())
        return cls(image, picture.detail, digest.digest())

    @property
    def pieces(self) -> list["View"]:
        """What the vision tower is run on, in the prompt's order."""
        return [*(tile for row in self.tiles for tile in row), self.small or self]
