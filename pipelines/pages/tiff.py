"""One frame of a long TIFF, at a cost that does not grow with the file.

Each frame only points to the next, so Pillow and libtiff both walk the whole chain for any frame.
"""

import io
import mmap
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, BinaryIO

from PIL import ExifTags, Image, TiffImagePlugin

_TAGS = ExifTags.Base
_OLD_JPEG = 6  # a compression whose tables lie outside its strips
_PILLOWS_NOTES = "_n_frames", "_frame_pos", "_tag_data_limits"


def is_tiff(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(4) in TiffImagePlugin.PREFIXES


def open_tiff(file: BinaryIO, version: Hashable | None) -> Image.Image:
    """Files of one `version` have the same bytes, and are walked once."""
    excerpt = _Excerpt(file)
    image: Any = Image.open(excerpt, formats=["TIFF"])  # pyright: ignore[reportArgumentType]
    excerpt.tags = image.tag_v2  # Pillow fills it anew for each frame
    if version and image.is_animated:
        if not (notes := _notes(version)) and image.n_frames:
            notes.update({name: getattr(image, name) for name in _PILLOWS_NOTES})
        vars(image).update(notes)
    return image


@lru_cache(maxsize=16)
def _notes(version: Hashable) -> dict[str, Any]:
    return {}


class _Excerpt:
    """A file of which libtiff sees the tags that Pillow has read and the frame's own pixels.

    The rest is zeros, which end the chain and take no memory. Given the file itself, libtiff
    would also map it, and crash the process if it were cut short meanwhile.
    """

    tags: TiffImagePlugin.ImageFileDirectory_v2

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell
        self._seen = mmap.mmap(-1, file.seek(0, io.SEEK_END))

    def read(self, size: int = -1) -> bytes:
        start = self.tell()
        if data := self._file.read(size):
            self._seen[start : start + len(data)] = data
        return data

    def getvalue(self) -> mmap.mmap:
        """Pillow's way to the bytes for libtiff."""
        starts = self.tags.get(_TAGS.StripOffsets) or self.tags.get(_TAGS.TileOffsets, ())
        sizes = self.tags.get(_TAGS.StripByteCounts) or self.tags.get(_TAGS.TileByteCounts, ())
        is_known = len(starts) == len(sizes) and all(sizes) and sum(sizes) <= len(self._seen)
        if not is_known or self.tags.get(_TAGS.Compression) == _OLD_JPEG:
            starts, sizes = [0], [len(self._seen)]
        for start, size in zip(starts, sizes, strict=True):
            self.seek(start)
            self.read(size)
        return self._seen
