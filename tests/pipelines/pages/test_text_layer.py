import numpy as np
import pytest

from support.pdfs import pdf, stream
from support.reading import ScriptedOcr, printed
from viscot.models.ocr import PaddleOcr
from viscot.models.ocr_geometry import strips
from viscot.pipelines.boxes import Box
from viscot.pipelines.pages import ink
from viscot.pipelines.pages.decoder import read_page
from viscot.pipelines.pages.readers import Reader
from viscot.pipelines.pages.turns import box_of

SCAN, _ = printed((400, 200), "Total 98.75", at=(28, 85))  # a pixel is 0.72 points
DRAW_SCAN = "q 288 0 0 144 0 0 cm /Scan Do Q "


@pytest.fixture(scope="module")
def ocr():
    return PaddleOcr()


def text(string, x=20, y=60, before="", font="F"):
    return f"q BT {before} /{font} 18 Tf {x} {y} Td ({string}) Tj ET Q "


def page_of(content, entries="", names=None, catalog="", more=()):
    """Font G has the shapes of F, and `names` says which letters it claims some of them are."""
    helvetica = "/Type /Font /Subtype /Type1 /BaseFont /Helvetica"
    pairs = " ".join(f"<{ord(a):02X}> <{b.encode('utf-16-be').hex()}>" for a, b in names or ())
    table = stream(f"begincmap {len(names or ())} beginbfchar {pairs} endbfchar endcmap")
    about = "/Subtype /Image /Width 400 /Height 200 /ColorSpace /DeviceGray /BitsPerComponent 8"
    scan = stream(SCAN.convert("L").tobytes().decode("latin-1"), about)
    fonts = f"/F << {helvetica} >> /G << {helvetica} /ToUnicode 4 0 R >>"
    resources = f"/Font << {fonts} >> /XObject << /Scan 5 0 R >>"
    objects = stream(content), table, scan, *more
    return read_page(
        pdf([f"/Contents 3 0 R {entries}"], *objects, resources=resources, catalog=catalog)
    )


async def read(page, ocr=None):
    async def load():
        return ocr or ScriptedOcr("")

    return await Reader(load).read(page)


async def said(page, ocr=None):
    return [(line.text, line.source) for line in (await read(page, ocr)).lines]


async def test_a_sound_layer_gives_the_lines_and_a_wide_gap_ends_one(ocr):
    page = page_of(text("Total due:") + text("1,501.20", x=200) + text("Thank you", y=30))
    lines = ["Total due:", "1,501.20", "Thank you"]
    assert await said(page, ocr) == [(line, "text_layer") for line in lines]


@pytest.mark.parametrize("crop", ["", "/CropBox [10 20 250 130]"])
@pytest.mark.parametrize("quarters", range(4))
async def test_boxes_are_on_the_ink_of_a_cropped_and_rotated_page(quarters, crop):
    outside = text("gone", y=2) if crop else ""
    page = page_of(
        text("Total due") + text("98.75", y=90) + outside, f"{crop} /Rotate {90 * quarters}"
    )
    reading = await read(page)
    assert reading.turn.quarters == quarters
    assert [line.text for line in reading.lines] == ["98.75", "Total due"]
    ys, xs = np.nonzero(np.asarray(reading.turn.image(page.image).convert("L")) < 128)
    inked, boxed = (
        Box(xs.min(), ys.min(), xs.max(), ys.max()),
        Box.union(map(box_of, reading.lines)),
    )
    assert boxed.holds(inked) and boxed.iou(inked) > 0.8


async def test_ligatures_are_spelled_out_and_a_broken_word_stays_on_its_two_lines():
    page = page_of(text("a Xnal settle-", font="G") + text("ment", y=38), names=[("X", "ﬁ")])
    assert [line for line, _ in await said(page)] == ["a final settle-", "ment"]


@pytest.mark.parametrize(
    "content",
    [
        text("Total 12.00", y=100, before="1 g"),
        text("Total 12.00", y=100, before="3 Tr"),
        text("Total 12.00", y=100) + "10 90 200 35 re f ",
        text("Total 98.75", x=20.4),
    ],
    ids=["white", "invisible", "blacked out", "printed twice"],
)
async def test_words_that_nobody_sees_are_not_read(content):
    assert await said(page_of(content + text("Total 98.75"))) == [("Total 98.75", "text_layer")]


BLACKED_OUT = text("Secretariat4417", y=100) + "10 90 200 35 re f "


@pytest.mark.parametrize(
    ("content", "seen"),
    [
        (text("Secretariat4417", y=100, before="1 g") + "0 105 m 288 105 l S ", []),
        (text("Secretariat4417", y=100, before="1 g") + "60 90 m 60 130 l S ", []),
        (text("Secretariat4417", y=100) + "60 90 200 35 re f ", []),
        (BLACKED_OUT + text("b6", x=70, y=100, before="1 g"), ["b6"]),
    ],
    ids=["across a rule", "across a column's rule", "half", "under a label"],
)
async def test_other_ink_in_a_hidden_words_place_does_not_give_it_away(content, seen):
    assert [line for line, _ in await said(page_of(content))] == seen


@pytest.mark.parametrize("quarters", range(4))
async def test_thin_wide_and_struck_words_are_kept(quarters):
    line = "I - 1 l . WWWill a--b = 4417"
    page = page_of(text(line) + "200 65 m 288 65 l S ", f"/Rotate {90 * quarters}")
    assert await said(page) == [(line, "text_layer")]


@pytest.mark.parametrize(
    "content",
    [
        DRAW_SCAN,
        DRAW_SCAN + text("Total 98.15", before="3 Tr"),
        text("Total 98.15") + DRAW_SCAN,
        text("Fatal 12.00") + "q 1 g 10 50 200 35 re f Q " + text("Total 98.75"),
    ],
    ids=["no layer", "misread over a scan", "misread under a scan", "painted over"],
)
async def test_the_pixels_win_over_a_layer_that_says_otherwise(content, ocr):
    assert await said(page_of(content), ocr) == [("Total 98.75", "ocr")]


@pytest.mark.parametrize("claimed", ["Xq#zk$&w!", "\ue001" * 9])
async def test_only_a_font_that_names_the_wrong_letters_is_left_to_ocr(claimed, ocr):
    content = text("Acme Tools", y=100) + text("Total 98.75", font="G")
    page = page_of(content, names=list(zip("Total9875", claimed, strict=True)))
    assert await said(page, ocr) == [("Acme Tools", "text_layer"), ("Total 98.75", "ocr")]


async def test_no_scrap_is_kept_of_a_font_whose_letters_mostly_have_no_names(ocr):
    page = page_of(text("Total 98.75", font="G"), names=[("T", "\x01"), (".", " "), ("5", "%")])
    assert await said(page, ocr) == [("Total 98.75", "ocr")]


async def test_a_script_that_ocr_cannot_read_is_taken_on_trust(ocr):
    page = page_of(text("Total", font="G"), names=list(zip("Total", "Итого", strict=True)))
    assert await said(page, ocr) == [("Итого", "text_layer")]


@pytest.mark.parametrize("picture", [DRAW_SCAN, "q 144 0 0 72 100 0 cm /Scan Do Q "])
async def test_text_in_a_picture_is_read_beside_the_layers(picture, ocr):
    page = page_of(picture + text("Scanned by Acme", y=120))
    assert await said(page, ocr) == [("Scanned by Acme", "text_layer"), ("Total 98.75", "ocr")]


async def test_a_value_typed_over_a_forms_blank_is_read(ocr):
    field = "/Subtype /Widget /FT /Tx /T (n) /V (CL-90417) /DA (/Helv 14 Tf 0 g) /F 4"
    page = page_of(
        text("Claim:______________"),
        "/Annots [6 0 R]",
        catalog="/AcroForm << /Fields [6 0 R] /NeedAppearances true >>",
        more=[f"<< /Type /Annot {field} /Rect [85 57 220 77] >>"],
    )
    assert ("CL-90417", "ocr") in await said(page, ocr)


def test_a_ruled_and_shaded_table_leaves_ocr_nothing_to_look_at_but_a_lone_digit_does():
    grid = "q 0.8 g 10 90 260 40 re f Q 10 10 260 120 re 10 50 260 40 re 140 10 60 120 re S "
    page = page_of(grid + text("Item", y=100) + text("Bolts") + text("1", x=160))
    boxes = [word.box for word in page.layer]
    assert list(strips(ink.without(page.image, boxes))) == []
    assert len(list(strips(ink.without(page.image, boxes[:-1])))) == 1
