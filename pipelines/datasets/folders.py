"""Users' folders and zips, and paths that stay inside them."""

import os
import re
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath

from natsort import natsort_keygen, ns
from pydantic import TypeAdapter

from ...models.atomic import sha256_of
from ...models.errors import InputError, TooLarge
from ..types import LEDGER
from . import workbooks

MAX_UNPACKED_BYTES = 20 * 2**30
MAX_FILES = 500_000
MAX_DEPTH = 40
TEXT_TABLES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
TABLES = (*TEXT_TABLES, *workbooks.READ, *workbooks.NOT_READ)

_IS_UTF8 = 0x800  # among a member's flags
_LITTER = ("__macosx", "thumbs.db", "desktop.ini", "icon\r")
NOTES = (*TABLES, ".txt", ".md", ".xml", ".xmp", ".aae", ".yaml", ".yml", ".toml", ".log")
_RESULT = re.compile(r"report.*\.html|answers.*|extracted.*")  # the marks of a job that answers
_NATURAL = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)
_Ledger = TypeAdapter(dict[str, tuple[str, str]])


def inside(root: Path, relative: str | Path) -> Path:
    """The real path of `relative`, refused if it or a link on its way leads out of `root`."""
    name = str(relative).replace("\\", "/")
    try:
        path = (root / name).resolve()
    except (OSError, RuntimeError, ValueError) as error:  # a loop of links, or a NUL
        raise InputError(f"{name!r} is not a usable path.", code="bad_path") from error
    if not path.is_relative_to(root.resolve()):
        raise InputError(f"{name!r} leads outside its folder.", code="bad_path")
    return path


def documents(folder: Path) -> list[Path]:
    """What a bulk job should try to read, unopened, with page2 before page10.

    Only notes and tables are left out. So a scan with no suffix is read, and a Word file gets an
    error of its own.
    """
    if folder.is_file():
        return [folder]
    found = [path for path in files_under(folder) if path.suffix.lower() not in NOTES]
    if not found:
        raise InputError("The data holds no images or PDFs.", param="data", code="no_rows")
    return found


def files_under(folder: Path) -> list[Path]:
    """All but hidden files and saved results, in an order that is the same on every machine."""
    if not folder.is_dir():
        raise InputError(f"There is no file or folder {folder.name!r}.", param="data")
    return sorted(_walk(folder), key=lambda path: (_NATURAL(path.relative_to(folder)), path))


def tops(folder: Path) -> list[Path]:
    """`.`, and each folder that is all its parent holds: Finder and Explorer zip a folder so."""
    found = [Path()]
    with suppress(OSError):
        while True:
            shown = (path for path in (folder / found[-1]).iterdir() if not _hidden(path.name))
            children = list(islice(shown, 2))
            if len(children) != 1 or children[0].is_symlink() or not children[0].is_dir():
                break
            found.append(found[-1] / children[0].name)
    return found


def _walk(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        name = os.path.relpath(error.filename, root)
        raise InputError(f"The folder {name!r} can't be read: {error.strerror}.", param="data")

    for parent, folders, names in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not _hidden(name)]
        files = [Path(parent, name) for name in names if not _hidden(name)]
        for path in [*files, *(Path(parent, name) for name in folders)]:
            if path.is_symlink():
                inside(root, path.relative_to(root))
        files = _without_results(Path(parent), files) if LEDGER in names else files
        # Reading a pipe would never end. A broken link stays, to be reported.
        yield from (path for path in files if path.is_file() or not path.exists())


def _without_results(folder: Path, files: list[Path]) -> list[Path]:
    """A model's own answers are no labels. Names can't tell them from the user's files."""
    with suppress(OSError, ValueError):  # without a sound ledger, every file is the user's
        path = folder / LEDGER
        ledger = _Ledger.validate_json(path.read_bytes()) if path.is_file() else {}
        makers = {maker for name, (maker, _) in ledger.items() if _RESULT.fullmatch(name)}
        digests = {name: digest for name, (maker, digest) in ledger.items() if maker in makers}
        return [f for f in files if f.name not in digests or digests[f.name] != sha256_of(f)]
    return files


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def unpack(
    archive: Path, into: Path, max_bytes: int = MAX_UNPACKED_BYTES, max_files: int = MAX_FILES
) -> Path:
    """Extract a zip and return `into`. A failure leaves none of its files; a rerun is harmless.

    A workbook is a zip too, and an upload need not have a suffix. It is put there whole.
    """
    written: list[Path] = []
    try:
        with zipfile.ZipFile(archive) as zipped:
            if suffix := workbooks.suffix_of(zipped):
                into.mkdir(parents=True, exist_ok=True)
                written.append(into / f"{archive.stem}{suffix}")
                shutil.copyfile(archive, written[0])
                return into
            for name, member in _members(zipped, max_bytes, max_files).items():
                path = inside(into, str(name))
                path.parent.mkdir(parents=True, exist_ok=True)
                with zipped.open(member) as source, path.open("wb") as target:
                    written.append(path)
                    shutil.copyfileobj(source, target)
    except BaseException as error:
        for path in written:
            with suppress(OSError):
                path.unlink()
        if isinstance(error, OSError):  # without its file name, which is the server's own
            raise _bad_zip(f"The zip can't be unpacked: {error.strerror}.") from error
        damage = zipfile.BadZipFile | zlib.error | EOFError | NotImplementedError | ValueError
        if isinstance(error, damage):
            raise _bad_zip(f"The file is not a zip, or is damaged or cut short: {error}") from error
        raise
    return into


def _members(
    zipped: zipfile.ZipFile, max_bytes: int, max_files: int
) -> dict[PurePosixPath, zipfile.ZipInfo]:
    members: dict[PurePosixPath, zipfile.ZipInfo] = {}
    for member in zipped.infolist():
        spelled = _name(member)
        name = PurePosixPath(spelled)
        if PureWindowsPath(spelled).anchor or ".." in name.parts:
            raise _bad_zip(f"{spelled!r} in the zip leads outside its folder.")
        if spelled.endswith("/") or any(map(_hidden, name.parts)):
            continue
        fault = "is there twice" if name in members else _fault(member, name)
        if fault:
            raise _bad_zip(f"{spelled!r} in the zip {fault}.")
        members[name] = member
    if not members:
        raise _bad_zip("The zip holds no files.")
    if len(members) > max_files:
        message = f"The zip holds {len(members):,} files; the limit is {max_files:,}."
        raise TooLarge(message, param="data")
    # zipfile stops at the size that a member declares, so one that lies fails its checksum.
    size = sum(member.file_size for member in members.values())
    if size > max_bytes:
        message = f"The zip unpacks to {size:,} bytes; the limit is {max_bytes:,}."
        raise TooLarge(message, param="data")
    return members


def _name(member: zipfile.ZipInfo) -> str:
    """Finder and `zip` write UTF-8 without marking it. Old code pages rarely pass for it."""
    name = member.filename
    if not member.flag_bits & _IS_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _fault(member: zipfile.ZipInfo, name: PurePosixPath) -> str | None:
    if stat.S_ISLNK(member.external_attr >> 16):
        return "is a link. Zip the file itself"
    if member.flag_bits & 1:
        return "needs a password. Zip it without one"
    # zipfile expands bzip2 and LZMA in memory with no bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "has an unusual compression. Zip it with Deflate"
    if len(name.parts) > MAX_DEPTH:
        return f"lies more than {MAX_DEPTH} folders deep"
    return None


def _bad_zip(message: str) -> InputError:
    return InputError(message, param="data", code="bad_zip")
