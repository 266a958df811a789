"""The data files under a folder, and the images that their rows name."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path

from ...models.errors import InputError
from ..images import read_image
from .folders import TABLES, files_under, inside, tops

MAX_IMAGE_BYTES = 2**30


@dataclass(frozen=True)
class DataFile:
    path: Path
    root: Path  # the data folder
    image_root: Path | None
    max_pixels: int

    @property
    def name(self) -> str:
        return self.path.relative_to(self.root).as_posix()

    def image(self, names: Sequence[str], folders: Sequence[str] = ()) -> Path:
        """The first of `names` under `image_root`, beside this file or in the data folder."""
        spellings = dict.fromkeys([*names, *(unicodedata.normalize("NFC", name) for name in names)])
        # From a folder that is only tried, ".." would come back to some other file.
        folders = ("",) if re.search(r"\.\.[/\\]", names[0]) else ("", *folders, "images")
        strayed = False
        for (root, start), folder, name in product(self._places, folders, spellings):
            try:
                path = inside(root, start / folder / name.replace("\\", "/"))
                if path.is_file():
                    return path
            except InputError:
                strayed = True
            except OSError:  # too long a name, or a locked folder
                continue
        fault = "lies outside the data's folders" if strayed else "was not found"
        hint = "beside the file or under `image_root`"
        raise InputError(f"The image {names[0][:200]!r} {fault}. It should be {hint}.")

    def image_size(self, path: Path, page: int | None = None) -> tuple[int, int]:
        """The upright width and height. Decodes all of it: only that finds a file cut short."""
        try:
            status = path.stat()
            if status.st_size > MAX_IMAGE_BYTES:
                raise InputError(f"The file is over {MAX_IMAGE_BYTES:,} bytes.")
            return _decoded_size(path, page, self.max_pixels, (status.st_mtime_ns, status.st_size))
        except OSError as error:
            raise InputError(f"The image {path.name!r} can't be read: {error.strerror}.") from error
        except InputError as error:
            raise InputError(f"The image {path.name!r} can't be used. {error}") from error

    @cached_property
    def _places(self) -> list[tuple[Path, Path]]:
        """Each is a folder that may not be left, and where in it to start."""
        images, beside = self.image_root, self.path.parent.relative_to(self.root)
        places = [(images, top) for top in tops(images)] if images else []
        return places + [(self.root, start) for start in (beside, *tops(self.root))]


def data_files(data: Path, image_root: Path | None, max_pixels: int) -> list[DataFile]:
    if image_root and not image_root.is_dir():
        raise InputError(f"There is no folder {image_root.name!r}.", param="image_root")
    if data.is_file():
        return [DataFile(data, data.parent, image_root, max_pixels)]
    paths = [path for path in files_under(data) if path.suffix.lower() in TABLES]
    if not paths:
        message = f"The data holds no file that ends in {', '.join(TABLES)}."
        raise InputError(message, param="data", code="no_rows")
    return [DataFile(path, data, image_root, max_pixels) for path in paths]


@lru_cache(maxsize=4096)
def _decoded_size(
    path: Path, page: int | None, max_pixels: int, _version: tuple[int, int]
) -> tuple[int, int]:
    return read_image(path.read_bytes(), page, max_pixels).image.size
