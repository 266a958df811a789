import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from support.pictures import encoded
from viscot.models.errors import InputError, TooLarge
from viscot.pipelines.pages.decoder import count_pages, read_page

RED, GREEN, BLUE, WHITE = (220, 20, 20), (20, 160, 20), (20, 20, 220), (255, 255, 255)


def flag():
    """Red at the top left, green at the top right, blue below: any turn or flip shows."""
    image = Image.new("RGB", (96, 64), BLUE)
    image.paste(RED, (0, 0, 48, 32))
    image.paste(GREEN, (48, 0, 96, 32))
    return image


def near(colour, expected, by=12):
    return np.abs(np.subtract(colour, expected)).max() <= by


def assert_is_the_flag(image):
    assert image.mode == "RGB"
    assert image.width / image.height == pytest.approx(1.5, abs=0.02)
    for (x, y), colour in {(1, 1): RED, (3, 1): GREEN, (2, 3): BLUE}.items():
        assert near(image.getpixel((image.width * x // 4, image.height * y // 4)), colour)


@pytest.mark.parametrize(
    "format", ["JPEG", "JPEG2000", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PDF"]
)
def test_every_format_is_read_from_bytes_or_a_path(format, tmp_path):
    (path := tmp_path / "scan").write_bytes(encoded(flag(), format))
    for page in read_page(path.read_bytes()), read_page(path):
        assert_is_the_flag(page.image)
        assert page.warnings == ()


def test_a_bare_jpeg_2000_stream_is_read():
    assert_is_the_flag(read_page(encoded(flag(), "JPEG2000", no_jp2=True)).image)


@pytest.mark.parametrize(
    "data",
    [
        encoded(flag(), "JPEG", progressive=True),
        encoded(flag().convert("CMYK"), "JPEG"),
        encoded(flag(), "JPEG", exif=b"Exif\0\0MM\0*\xff\xff\xff\xffbroken"),
        encoded(flag(), "JPEG", icc_profile=b"broken"),
        encoded(
            flag(),
            "JPEG",
            icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes(),
        ),
        encoded(flag(), "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))]),
    ],
    ids=["progressive", "cmyk", "broken exif", "broken profile", "unfit profile", "mpo"],
)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_jpegs_as_cameras_and_printers_write_them(data):
    page = read_page(data)
    assert_is_the_flag(page.image)
    assert (page.count, page.warnings) == (1, ())


T = Image.Transpose
STORED = {2: T.FLIP_LEFT_RIGHT, 3: T.ROTATE_180, 4: T.FLIP_TOP_BOTTOM, 5: T.TRANSPOSE}
STORED |= {6: T.ROTATE_90, 7: T.TRANSVERSE, 8: T.ROTATE_270}


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_rotated_photo_comes_out_upright(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = read_page(
        encoded(flag().transpose(STORED[orientation]), format, exif=exif.tobytes())
    ).image
    assert_is_the_flag(image)
    assert not image.getexif()


def test_transparency_of_every_kind_lands_on_white():
    palette = Image.new("P", (2, 2), 0)
    palette.putpalette([0, 0, 0])
    files = [
        encoded(Image.new("RGBA", (2, 2), (0, 0, 0, 0))),
        encoded(Image.new("LA", (2, 2), (0, 0))),
        encoded(palette, transparency=0),
        encoded(palette, "GIF", transparency=0),
        encoded(Image.new("RGB", (2, 2), RED), transparency=RED),
        encoded(Image.new("I;16", (2, 2), 300), transparency=300),
    ]
    assert [read_page(data).image.getpixel((0, 0)) for data in files] == [WHITE] * len(files)
    half = read_page(encoded(Image.new("RGBA", (2, 2), (0, 0, 0, 128)))).image
    assert half.getpixel((0, 0)) == (127, 127, 127)


@pytest.mark.parametrize(
    ("values", "format"),
    [
        (np.array([[0, 16448, 65535]], np.uint16), "PNG"),
        (np.array([[0, 16448, 65535]], ">u2"), "TIFF"),
        (np.array([[0, 0.25, 1]], np.float32), "TIFF"),
    ],
)
def test_deep_greys_are_scaled_and_not_clipped(values, format):
    image = read_page(encoded(Image.fromarray(values), format)).image
    assert np.asarray(image)[0, :, 0].tolist() == [0, 64, 255]


@pytest.mark.parametrize("format", ["PDF", "TIFF", "GIF", "WEBP", "PNG"])
def test_page_picks_a_page_or_frame(format):
    first, *rest = (Image.new("RGB", (40, 40), colour) for colour in (RED, GREEN, BLUE))
    data = encoded(first, format, save_all=True, append_images=rest)

    default, third = read_page(data), read_page(data, page=3)

    assert near(default.image.getpixel((20, 20)), RED)
    assert [warning.code for warning in default.warnings] == ["first_page_only"]
    assert near(third.image.getpixel((20, 20)), BLUE)
    assert (third.warnings, count_pages(data)) == ((), 3)
    with pytest.raises(InputError, match="no page 4: the file has pages 1 to 3"):
        read_page(data, page=4)


def test_a_pdf_is_drawn_at_200_dpi_or_as_large_as_the_limit_allows():
    letter = encoded(Image.new("RGB", (612, 792)), "PDF", resolution=72)
    assert read_page(letter).image.size == (1700, 2200)
    width, height = read_page(letter, max_pixels=100_000).image.size
    assert 90_000 < width * height <= 100_000


def test_a_scan_in_a_pdf_keeps_its_own_resolution():
    scan = encoded(Image.new("RGB", (1860, 3000)), "PDF", resolution=600)
    assert read_page(scan).image.size == pytest.approx((1860, 3000), abs=1)


@pytest.mark.parametrize("format", ["TIFF", "PNG", "JPEG", "BMP"])
@pytest.mark.parametrize("dpi", [(204, 98), (204, 391), (408, 98), (300, 600), (300, 200)])
def test_pixels_that_are_not_square_are_made_so(format, dpi):
    three_by_two_inches = flag().resize((3 * dpi[0], 2 * dpi[1]))
    image = read_page(encoded(three_by_two_inches, format, dpi=dpi)).image
    assert_is_the_flag(image)
    assert image.width == pytest.approx(3 * max(dpi), abs=1)


@pytest.mark.parametrize("format", ["TIFF", "PNG", "JPEG"])
def test_a_fax_that_is_stored_on_its_side_is_stretched_the_right_way(format):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = flag().resize((96, 32)).transpose(STORED[6])
    assert_is_the_flag(read_page(encoded(stored, format, dpi=(100, 200), exif=exif)).image)


@pytest.mark.parametrize(("unit", "across", "down"), [(3, 80, 40), (1, 204, 102)])
def test_a_fax_may_count_in_centimetres_or_in_no_unit(unit, across, down):
    fax = encoded(flag().resize((96, 32)), "TIFF", tiffinfo={282: across, 283: down, 296: unit})
    assert_is_the_flag(read_page(fax).image)


@pytest.mark.parametrize("dpi", [(0, 200), (1, 2), (300, 1), (72, 300), (96, 9600), (204, 196)])
def test_a_junk_or_nearly_square_resolution_changes_nothing(dpi):
    assert read_page(encoded(flag(), "TIFF", dpi=dpi)).image.size == flag().size


def test_the_limit_counts_pixels_as_stretched():
    with pytest.raises(TooLarge):
        read_page(encoded(flag(), "TIFF", dpi=(204, 98)), max_pixels=96 * 64)


def test_a_tiff_may_count_white_as_zero():
    white_is_zero = encoded(Image.new("I;16", (2, 2), 0), "TIFF", tiffinfo={262: 0})
    assert read_page(white_is_zero).image.getpixel((0, 0)) == WHITE


def test_a_png_with_a_long_editing_history_is_read():
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", " " * 3_000_000, zip=True)
    assert_is_the_flag(read_page(encoded(flag(), pnginfo=notes)).image)


def header_only_png(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"")


@pytest.mark.parametrize("side", [15_000, 60_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_before_decoding(side):
    with pytest.raises(TooLarge, match="limit of 210,000,000"):
        read_page(header_only_png(side, side))  # decoding would find it damaged instead


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not an image"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not an image"),
        (encoded(flag(), "EPS"), "not an image"),
        (encoded(flag(), "JPEG")[:-200], "cut short"),
        (encoded(flag(), "PDF")[:300], "damaged"),
        (encoded(flag(), "JPEG2000")[:-100], "damaged"),
    ],
    ids=["empty", "svg", "eps", "half a jpeg", "half a pdf", "half a jpeg 2000"],
)
def test_an_unreadable_file_names_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_page(data)


def test_real_files_of_every_format_are_read(shared_data):
    files = [path for path in (shared_data / "formats").rglob("*.*") if "LICENSE" not in path.name]
    images = {path.name: read_page(path.read_bytes()).image for path in files}
    assert all(image.mode == "RGB" for image in images.values())

    upright = np.asarray(images["Landscape_1.jpg"], float)
    for turned in (3, 5, 6):
        assert np.abs(np.asarray(images[f"Landscape_{turned}.jpg"]) - upright).mean() < 5
    # PngSuite's tb* files show one picture on a transparent ground.
    assert {images[name].getpixel((0, 0)) for name in images if name.startswith("tb")} == {WHITE}
    assert len(np.unique(images["basn0g16.png"])) > 200
    assert images["arrow.heic"].size == (3024, 4032)
    for name in (name for name in images if name.startswith("basi")):  # interlaced, and not
        assert images[name] == images[name.replace("basi", "basn")]
    landmarks = {
        "pil_sample_cmyk.jpg": ((5, 2), (254, 0, 0)),
        "multipage.tiff": ((5, 5), (0, 128, 0)),
        "transparency.avif": ((32, 32), WHITE),
        "transparent.webp": ((0, 0), WHITE),
    }
    for name, (place, colour) in landmarks.items():
        assert near(images[name].getpixel(place), colour, by=30), name
    fields = np.asarray(images["rot1mir0.avif"])  # under a blue sky
    assert fields[:30, :, 2].mean() > 2 * fields[-100:, :, 2].mean()
    with Image.open(shared_data / "formats/other/hopper_orientation_6.webp") as stored:
        turned = stored.transpose(T.ROTATE_270)
    assert images["hopper_orientation_6.webp"].tobytes() == turned.tobytes()


def test_wide_colours_are_brought_to_srgb_with_or_without_transparency(shared_data):
    with Image.open(shared_data / "formats/other/arrow.heic") as photo:
        display_p3 = photo.info["icc_profile"]
    for mode in ("RGB", "RGBA"):
        file = encoded(Image.new(mode, (2, 2), (234, 51, 35)), icc_profile=display_p3)
        assert near(read_page(file).image.getpixel((0, 0)), (255, 0, 0), by=4)
