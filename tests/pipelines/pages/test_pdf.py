import io
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import PngImagePlugin

from support.pdfs import in_no_font, pdf, stream, unembedded, writing
from support.pictures import encoded, noise
from viscot.models.errors import InputError
from viscot.pipelines.pages.decoder import read_page

BAR = stream("0 g 0 0 72 36 re f", "/Subtype /Form /BBox [0 0 72 36]")  # 200 by 100 pixels
PLAIN = pdf(["/Contents 3 0 R"], stream("0 g 0 0 72 36 re f"))


def ink(page):
    return int((np.asarray(page.image.convert("L")) < 128).sum())


def widget(entries):
    return f"<< /Type /Annot /Subtype /Widget /Rect [36 36 108 72] {entries} >>"


@pytest.mark.parametrize(
    "prefix", [b"\xef\xbb\xbf\r\n", b"TEXTmdos\0\1", b"Content-Type: application/pdf\r\n" * 200]
)
def test_bytes_before_the_header_are_passed_over(prefix, tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(prefix + PLAIN)
    assert ink(read_page(prefix + PLAIN)) == ink(read_page(path)) == 20_000


def test_a_file_that_only_holds_or_mentions_a_pdf_is_not_one():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Source", "%PDF-1.7")
    assert read_page(encoded(noise(30, 20), pnginfo=notes)).image.size == (30, 20)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("a.pdf", PLAIN)
    (member := tarfile.TarInfo("a.pdf")).size = len(PLAIN)
    for data in zipped.getvalue(), member.tobuf() + PLAIN:
        with pytest.raises(InputError, match="not an image"):
            read_page(data)


@pytest.mark.parametrize(
    "form", ["", "/AcroForm << /Fields [] >>", "/AcroForm << /Fields [4 0 R] >>"]
)
@pytest.mark.parametrize(
    ("entries", "drawn"),
    [
        ("/FT /Tx /T (claim) /V (x) /AP << /N 3 0 R >>", 20_000),
        ("/AP << /N 3 0 R >>", 20_000),
        ("/AS /Yes /AP << /N << /Yes 3 0 R >> >>", 20_000),
        ("/AS /Off /AP << /N << /Yes 3 0 R >> >>", 0),
        ("/F 2 /FT /Tx /T (claim) /AP << /N 3 0 R >>", 0),
        ("/F 2 /AP << /N 3 0 R >>", 0),
    ],
    ids=["field", "no parent", "ticked", "not ticked", "hidden", "hidden, no parent"],
)
def test_a_field_is_drawn_whatever_is_left_of_its_form(form, entries, drawn):
    page = read_page(pdf(["/Annots [4 0 R]"], BAR, widget(entries), catalog=form))
    assert (ink(page), page.image.size) == (drawn, (800, 400))


@pytest.mark.parametrize("form", ["", "/AcroForm << /Fields [] >>"])
def test_merged_copies_of_a_form_each_show_their_own_value(form, settled_file):
    fields = [
        widget(f"/FT /Tx /T (n) /V ({value}) /DA (/Helv 12 Tf 0 g)") for value in ("1", "888")
    ]
    data = pdf(["/Annots [3 0 R]", "/Annots [4 0 R]"], *fields, catalog=form)
    path = settled_file("merged.pdf", data)
    one, eights, one_again = (ink(read_page(path, page)) for page in (1, 2, 1))
    assert 0 < one == one_again < eights == ink(read_page(data, 2))


@pytest.mark.parametrize(
    ("text", "ordering", "encoding"),
    [
        ("发票", "GB1", "UniGB-UTF16-H"),
        ("票", "CNS1", "UniCNS-UTF16-H"),
        ("請求", "Japan1", "UniJIS-UTF16-H"),
        ("청구", "Korea1", "UniKS-UTF16-H"),
    ],
)
def test_text_in_a_font_that_is_not_embedded_is_drawn_or_else_the_font_is_named(
    text, ordering, encoding
):
    page = read_page(unembedded(text, "Lost-Light", ordering, encoding))
    named = [each.code for each in page.warnings if "Lost-Light" in each.message]
    assert named == ([] if ink(page) > 500 else ["missing_font"])


def test_a_letter_that_no_font_has_is_warned_of_unless_it_is_invisible():
    [warning] = read_page(in_no_font()).warnings
    assert warning.code == "missing_font" and "Helvetica" in warning.message
    assert read_page(in_no_font(before="3 Tr")).warnings == ()


def test_letters_that_are_drawn_without_an_embedded_font_get_no_warning():
    accents = "<< /Type /Font /Subtype /Type1 /BaseFont /Frutiger /Encoding /WinAnsiEncoding >>"
    greek = "<< /Type /Font /Subtype /Type1 /BaseFont /Symbol >>"
    type_3 = (
        "<< /Type /Font /Subtype /Type3 /FontMatrix [1 0 0 1 0 0] /FontBBox [0 0 1 1] /Widths [1] "
        "/FirstChar 65 /LastChar 65 /Encoding << /Differences [65 /eacute] >> "
        "/CharProcs << /eacute 4 0 R >> >>"
    )
    letter, glyph = stream("BT /F 24 Tf 20 60 Td (A) Tj ET"), stream("1 0 d0 0 0 1 1 re f")
    drawn = pdf(["/Contents 3 0 R"], letter, glyph, resources=f"/Font << /F {type_3} >>")
    for data in writing(accents, "e9dfc5"), writing(greek, "616257"), drawn:
        page = read_page(data)
        assert ink(page) > 500 and page.warnings == ()
