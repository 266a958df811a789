import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, TiffImagePlugin

from support.pictures import encoded, noise
from viscot.models.errors import InputError
from viscot.pipelines.pages import decoder, pdf
from viscot.pipelines.pages.decoder import count_pages, read_page

both_formats = pytest.mark.parametrize("format", ["PDF", "TIFF"])


def pages(format, shades):
    first, *rest = (Image.new("L", (16, 16), shade) for shade in shades)
    options = {"compression": "tiff_lzw"} if format == "TIFF" else {}
    return encoded(first, format, save_all=True, append_images=rest, **options)


def shade(path, page):
    return read_page(path, page).image.getpixel((8, 8))[0]


def open_files():
    return len(list(Path("/dev/fd").iterdir()))


def counted(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or original(*given))
    return calls


def test_a_pdf_is_parsed_once_for_all_its_pages(settled_file, monkeypatch):
    path = settled_file("a", pages("PDF", range(20)))
    parsed = counted(monkeypatch, pypdfium2, "PdfDocument")
    assert [shade(path, page + 1) for page in range(count_pages(path))] == list(range(20))
    assert len(parsed) == 1


def test_a_tiffs_last_frame_is_found_without_reading_the_others(settled_file, monkeypatch):
    path = settled_file("a", pages("TIFF", range(100)))
    assert count_pages(path) == 100
    read = counted(monkeypatch, TiffImagePlugin.ImageFileDirectory_v2, "load")
    assert shade(path, 100) == 99 and len(read) < 10


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("1", {"compression": "group4"}),
        ("P", {"compression": "packbits"}),
        ("RGB", {"compression": "jpeg"}),
        ("RGB", {"compression": "tiff_adobe_deflate", "strip_size": 1000}),
        ("RGB", {"big_tiff": True}),
    ],
)
def test_a_frame_alone_is_what_it_is_in_the_whole_tiff(mode, options, settled_file, capfd):
    first, *rest = (noise(64, 48, seed).convert(mode) for seed in range(5))
    path = settled_file("a", encoded(first, "TIFF", save_all=True, append_images=rest, **options))
    with Image.open(path) as whole:
        for page in (2, 5, 1, 3):
            whole.seek(page - 1)
            assert read_page(path, page).image.tobytes() == whole.convert("RGB").tobytes()
    assert capfd.readouterr().err == ""


@both_formats
def test_a_replaced_or_deleted_file_is_not_served(format, settled_file):
    path = settled_file("a", pages(format, [10, 20]))
    assert shade(path, 2) == 20
    settled_file("b", pages(format, [30, 40, 50])).replace(path)
    assert (shade(path, 2), count_pages(path)) == (40, 3)
    path.unlink()
    with pytest.raises(InputError, match="can't be read: No such file"):
        read_page(path, 2)


@both_formats
def test_a_file_that_is_rewritten_with_its_old_date_is_read_anew(format, tmp_path):
    for value in range(0, 250, 25):
        (path := tmp_path / "a").write_bytes(pages(format, [0, value]))
        os.utime(path, (0, 0))
        assert shade(path, 2) == value


@both_formats
def test_threads_get_their_own_pages_and_leave_no_file_open(format, settled_file):
    paths = [settled_file(str(n), pages(format, range(10 * n, 10 * n + 10))) for n in range(6)]
    before = open_files()
    with ThreadPoolExecutor(8) as threads:
        shades = list(threads.map(lambda n: shade(paths[n // 10], n % 10 + 1), range(60)))
    assert shades == list(range(60))
    assert open_files() <= before and len(pdf._kept) <= pdf.KEPT_FILES


def test_a_kept_pdf_is_closed_once_much_of_it_is_in_memory(settled_file, monkeypatch):
    scans = [noise(200, 200, seed) for seed in range(6)]
    data = encoded(scans[0], "PDF", save_all=True, append_images=scans[1:], quality=95)
    path = settled_file("a", data)
    monkeypatch.setattr(pdf, "KEPT_BYTES", len(data) // 4)
    parsed = counted(monkeypatch, pypdfium2, "PdfDocument")
    for page in range(1, 7):
        read_page(path, page)
    assert 1 < len(parsed) < 6


def test_a_file_over_the_limit_is_refused_unread(settled_file, monkeypatch):
    monkeypatch.setattr(decoder, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="over 10 bytes"):
        read_page(settled_file("a", pages("PDF", [0])))
