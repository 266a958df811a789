import pytest
from PIL import Image

from support.pdfs import pdf, stream, unembedded
from support.pictures import encoded
from support.searching import FONT, PICTURE, Scan, content, file_of
from viscot.models.errors import TooLarge
from viscot.pipelines.pages import documents
from viscot.pipelines.pages.decoder import read_page, survey_pages
from viscot.pipelines.pages.documents import Document

FRAMES = [Image.new("RGB", (64, 64), colour) for colour in ("red", "blue")]
LOGO = PICTURE.replace("288 0 0 144", "9 0 0 9")
OUTLINES = "0 0 m " + " ".join(f"{n * 9} {n % 2 * 99} l" for n in range(20)) + " f"
WORDS = content("Locker code: 6048")
HIDDEN = content("Left by the scanner that read it\n" * 50).replace("BT", "BT 3 Tr")


def surveyed(drawing, *objects, entries="", resources=""):
    pages = [f"/Contents 3 0 R {entries}"]
    [survey] = survey_pages(pdf(pages, stream(drawing), *objects, resources=FONT + resources), [1])
    return survey


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG", "HEIF"])
async def test_further_frames_are_not_pages(format):
    options = {"primary_index": 1} if format == "HEIF" else {}
    data = encoded(FRAMES[0], format, save_all=True, append_images=FRAMES[1:], **options)
    document = Document.of(data, None)
    assert list(document.numbers) == [1]
    assert (page := await document.page(1)) == read_page(data)
    assert [each.code for each in page.warnings] == ["first_page_only"]
    assert (await Document.of(data, 2).page(2)).number == 2


def test_a_file_past_the_limit_is_refused_unless_a_page_is_named(monkeypatch):
    monkeypatch.setattr(documents, "MAX_PAGES", 2)
    with pytest.raises(TooLarge, match="has 3 pages, and at most 2"):
        Document.of(data := file_of("abc"), None)
    assert Document.of(data, 3).numbers == (3,)


@pytest.mark.parametrize(
    ("drawing", "needs_ocr"),
    [
        ("", False),
        (WORDS, False),
        (f"{LOGO} {WORDS}", False),
        (f"0 0 288 144 re S {WORDS}", False),
        (f"{PICTURE} {WORDS}", True),
        (OUTLINES, True),
        (content("\\001\\003\\004\\005 \\006\\007\\016\\017 ab"), True),
        (f"{PICTURE} {HIDDEN}", False),
    ],
    ids=["blank", "text", "logo", "frame", "stamped scan", "outlines", "garbled", "searchable"],
)
def test_a_survey_tells_which_pages_need_ocr(drawing, needs_ocr):
    assert surveyed(drawing).needs_ocr == needs_ocr


def test_a_picture_within_a_form_counts_at_the_size_that_it_is_drawn():
    form = stream(PICTURE, "/Subtype /Form /BBox [0 0 288 144]")
    needs = [
        surveyed(
            f"{WORDS} {scale} 0 0 {scale} 0 0 cm /X Do", form, resources="/XObject <</X 4 0 R>>"
        )
        for scale in (0.03, 1)
    ]
    assert [each.needs_ocr for each in needs] == [False, True]


def test_a_survey_has_what_was_typed_into_a_form():
    field = "<< /Subtype /Widget /FT /Tx /T (a) /V (CL-90417) /Rect [9 9 99 29] >>"
    assert surveyed(WORDS, field, entries="/Annots [4 0 R]").text == "Locker code: 6048\nCL-90417"


def test_a_survey_needs_no_font_and_skips_what_stands_before_the_pdf():
    assert next(survey_pages(b"junk\n" + unembedded("总金额"), [1])).text == "总金额"


def test_other_files_are_drawn_between_two_pages_of_a_survey():
    surveys = survey_pages(file_of(["Rivers", Scan("Hills")]), [1, 2])
    assert next(surveys).text == "Rivers"
    assert read_page(file_of(["Lakes"])).layer[0].text == "Lakes"
    assert [each.needs_ocr for each in surveys] == [True]
