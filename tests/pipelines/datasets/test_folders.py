import struct
import zipfile

import pytest

from viscot.models.errors import InputError, TooLarge
from viscot.pipelines.datasets import documents, inside, unpack


def zipped(folder, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(folder / "data.zip", "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return folder / "data.zip"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_zip_from_windows_or_a_mac_unpacks_without_its_litter_and_can_be_unpacked_again(tmp_path):
    litter = dict.fromkeys(["__MACOSX/a.png", ".git/config", "scans/Thumbs.db", "scans\\"], "")
    archive = zipped(tmp_path, {"scans\\a.png": "a", "./Ma\u0308rz.png": "b", **litter})
    for _ in range(2):
        assert contents(unpack(archive, tmp_path / "out")) == {"scans/a.png": "a", "März.png": "b"}


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "{tmp}/x", "C:\\x"])
def test_a_zip_cannot_write_outside_its_folder(tmp_path, name):
    archive = zipped(tmp_path, {"a": "a", name.format(tmp=tmp_path): "x"})
    with pytest.raises(InputError, match="outside"):
        unpack(archive, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [archive]


LINK = zipfile.ZipInfo("link")
LINK.external_attr = 0o120777 << 16


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({LINK: "../x"}, "is a link"),
        ({"a/b": "1", "a\\b": "2"}, "twice"),
        ({"a": "1", "a/b": "2"}, "can't be unpacked"),
        ({"a/" * 50 + "b": ""}, "deep"),
        ({".DS_Store": ""}, "no files"),
    ],
)
def test_an_unsound_zip_is_refused_and_leaves_no_files(tmp_path, members, message):
    with pytest.raises(InputError, match=message):
        unpack(zipped(tmp_path, members), tmp_path / "out")
    assert contents(tmp_path / "out") == {}


@pytest.mark.parametrize("limit", [{"max_bytes": 1999}, {"max_files": 1}])
def test_a_zip_past_a_limit_is_too_large(tmp_path, limit):
    with pytest.raises(TooLarge, match="the limit is 1"):
        unpack(zipped(tmp_path, {"a": "x" * 1000, "b": "x" * 1000}), tmp_path / "out", **limit)


def test_a_zip_that_understates_its_size_is_refused(tmp_path):
    archive = zipped(tmp_path, {"a": "x" * 99_999})
    sizes = struct.pack("<I", 99_999), struct.pack("<I", 10)
    archive.write_bytes(archive.read_bytes().replace(*sizes))
    with pytest.raises(InputError, match="damaged"):
        unpack(archive, tmp_path / "out", max_bytes=100)
    assert contents(tmp_path / "out") == {}


def test_compression_that_cannot_be_bounded_is_refused(tmp_path):
    with pytest.raises(InputError, match="Deflate"):
        unpack(zipped(tmp_path, {"a": "a"}, zipfile.ZIP_BZIP2), tmp_path / "out")


def test_a_file_that_is_no_zip_is_named_as_such(tmp_path, put):
    with pytest.raises(InputError, match="not a zip"):
        unpack(put("data.zip", "text"), tmp_path / "out")


@pytest.mark.parametrize("name", ["../x", "..\\x", "{tmp}/x", "link/x", "a\0b"])
def test_a_path_cannot_leave_its_root(tmp_path, put, name):
    root = put("root/a.png").parent
    (root / "link").symlink_to(tmp_path)
    assert inside(root, "b\\..\\a.png") == root / "a.png"
    with pytest.raises(InputError):
        inside(root, name.format(tmp=tmp_path))


def test_documents_come_in_natural_order_and_only_notes_are_left_out(tmp_path, put):
    expected = ["letter.docx", "p2.JPG", "P10.pdf", "scan", "week2/a.png", "week10/a.png"]
    for name in [*reversed(expected), "README.md", "answers.csv", "._p2.JPG", ".cache/a.png"]:
        put(name, "unopened")
    assert documents(tmp_path) == [tmp_path / name for name in expected]


def test_documents_refuse_a_link_to_elsewhere(tmp_path, put):
    folder = put("scans/a.png").parent
    (folder / "b.png").symlink_to(put("private.png"))
    with pytest.raises(InputError, match="leads outside"):
        documents(folder)


def test_a_folder_without_documents_is_refused(put):
    with pytest.raises(InputError, match="no images or PDFs"):
        documents(put("notes.txt", "").parent)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("請求書".encode(), "請求書"),
        ("Mu\u0308ller".encode(), "Müller"),
        ("Müller".encode("cp437"), "Müller"),
    ],
)
def test_a_name_that_is_not_marked_as_utf_8_is_read_as_it_was_meant(tmp_path, written, name):
    archive = zipped(tmp_path, {"@" * len(written): "a"})
    archive.write_bytes(archive.read_bytes().replace(b"@" * len(written), written))
    assert contents(unpack(archive, tmp_path / "out")) == {name: "a"}
