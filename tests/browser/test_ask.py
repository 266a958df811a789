import re
from contextlib import suppress
from dataclasses import replace

import pytest
from PIL import ExifTags, Image
from playwright.sync_api import Error, expect

from support.browser import HTML, button, choose, downloaded, fits_its_window, hand_over
from support.grounded import NOT_FOUND, VERIFIED, WORDS, concluding
from support.jobs import GatedEngine
from support.pictures import encoded, noise
from support.scripted import ScriptedEngine, box_then
from support.searching import file_of
from support.serving import runtime_with, wait_until
from viscot.models.errors import EngineError
from viscot.pipelines.boxes import Box
from viscot.pipelines.datasets import labelled_rows, unpack
from viscot.pipelines.pages.decoder import read_page

pytestmark = pytest.mark.browser

SQUARE = {"scan.png": encoded(noise(1000, 1000))}
FOUND = [500, 500, 600, 550]  # the scripted box on it
PICTURE = "#ask img.page"


def ask(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")


def answered(page, question):
    earlier = page.locator(".turn").count()
    ask(page, question)
    expect(button(page.locator(".turn").nth(earlier), "Correct it")).to_be_visible()


def drawn(page, size=(1000, 1000), selector="#box"):
    """Where an element lies on the screen, in the image's pixels."""
    expect(page.locator(selector)).to_be_visible()
    image, box = page.locator(PICTURE).bounding_box(), page.locator(selector).bounding_box()
    x, y = size[0] / image["width"], size[1] / image["height"]
    left, top = (box["x"] - image["x"]) * x, (box["y"] - image["y"]) * y
    return pytest.approx([left, top, left + box["width"] * x, top + box["height"] * y], abs=6)


def drag(page, start, end, size=(1000, 1000)):
    expect(page.locator(PICTURE)).to_be_visible()
    image = page.locator(PICTURE).bounding_box()
    for (x, y), then in ((start, page.mouse.down), (end, page.mouse.up)):
        x, y = x / size[0] * image["width"], y / size[1] * image["height"]
        page.mouse.move(image["x"] + x, image["y"] + y)
        then()


def corrections(page, folder):
    """As the training jobs read them."""
    page.locator("#open-corrections").click()
    archive = downloaded(page, button(page, "Download"))
    return list(labelled_rows(unpack(archive, folder / "corrections", 1 << 30)))


def test_the_box_and_its_crop_come_before_the_answer_and_html_stays_text(visit, tmp_path):
    engine = GatedEngine(allowed=0, script=box_then(HTML))
    page = visit(runtime_with(engine, tmp_path))
    choose(page, "Choose a file", {"<i>scan.png": SQUARE["scan.png"]})
    ask(page, HTML)

    expect(page.locator(".crop img")).to_be_visible()
    assert drawn(page) == FOUND
    expect(page.locator(".answer")).to_be_empty()

    engine.allowed = 1
    expect(page.locator(".look .facts")).to_have_text(re.compile(r"Not verified\d+% sure\d"))
    expect(page.locator(".turn h3")).to_have_text(HTML)
    expect(page.locator(".answer")).to_have_text(HTML)
    expect(page.locator("#ask h2.name")).to_have_text("<i>scan.png")
    assert page.locator(".turn :is(b, script, [onerror])").count() == 0


def test_a_follow_up_is_as_good_as_a_first_question_and_stays_in_view(
    visit, tmp_path, monkeypatch, device
):
    engine = ScriptedEngine()
    page = visit(runtime_with(engine, tmp_path), **device)
    hand_over(page.locator("body"), "paste", SQUARE)
    answered(page, "What is the tax?")
    first, engine.calls = engine.calls, []
    answered(page, "What is the tax?")
    assert [(c.text, c.decoding) for c in engine.calls] == [(c.text, c.decoding) for c in first]

    with monkeypatch.context() as patch:
        concluding(patch, NOT_FOUND)
        answered(page, "What is the order number?")
    expect(page.locator(".answer").last).to_have_text("That is not in this image.")
    expect(page.locator("#box, .proof").filter(visible=True)).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)

    concluding(monkeypatch, VERIFIED)
    answered(page, "And the total?")
    expect(page.locator(".facts .badge")).to_contain_text(["Not found", "Verified"])
    expect(page.locator(".look .facts").last).to_contain_text("97% sure")
    expect(page.locator(".quote q")).to_have_text("=9.00 net")
    assert drawn(page) == WORDS
    for part in (".answer", ".quote", "#question", "#box"):
        expect(page.locator(part).last).to_be_in_viewport(ratio=0.99)
    assert fits_its_window(page)


def test_a_document_is_searched_whole_and_its_thread_survives_paging_and_a_reload(
    visit, tmp_path, device
):
    pages = ["Terms of carriage", "Bicycles travel free", "Booking number: 5839-2746"]
    engine = ScriptedEngine(lambda call: "Yes" if "yes or no" in call.text.lower() else "5839-2746")
    page = visit(runtime_with(engine, tmp_path, dialect="none"), **device)
    hand_over(page.locator("body"), "drop", {"terms.pdf": file_of(pages)})
    answered(page, "What is the booking number?")
    expect(page.get_by_alt_text("Page 3")).to_be_visible()

    button(page, "Previous page").click()
    expect(page.get_by_alt_text("Page 2")).to_be_visible()
    expect(page.locator(".proof")).to_have_count(0)
    page.get_by_label("Question", exact=True).fill("Half a quest")
    page.reload()
    expect(page.locator("#question")).to_have_value("Half a quest")
    expect(page.locator(".answer")).to_have_text("5839-2746")

    page.get_by_label("Page", exact=True).first.fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_alt_text("Page 1")).to_be_visible()
    expect(page.locator(".quote")).to_have_text(re.compile("5839-2746.*Page 3"))
    page.locator(".quote").press("Enter")
    expect(page.get_by_alt_text("Page 3")).to_be_visible()
    expect(page.locator(".proof")).to_be_in_viewport(ratio=0.99)
    assert page.locator(".proof").bounding_box()["height"] > 15
    assert fits_its_window(page)

    button(page, "Clear").click()
    button(page.get_by_role("dialog"), "Clear").click()
    page.reload()
    expect(button(page, "Choose a file")).to_be_visible()


def test_a_box_is_corrected_by_mouse_or_keys_and_a_typed_answer_outlives_it(visit, tmp_path):
    page = visit(runtime_with(ScriptedEngine(), tmp_path / "data"))
    hand_over(page.locator("body"), "drop", SQUARE)
    answered(page, HTML)
    button(page, "Correct it").press("Enter")
    page.keyboard.type("12,50 €\n")

    drag(page, (550, 525), (250, 225))
    assert drawn(page) == [200, 200, 300, 250]
    drag(page, (305, 255), (405, 355))  # a corner
    assert drawn(page) == [200, 200, 400, 350]
    drag(page, (900, 900), (700, 800))  # beside the box
    assert drawn(page) == [700, 800, 900, 900]
    button(page, "Reset").click()
    for key in ("ArrowLeft", "ArrowUp", "ArrowUp", "Shift+ArrowRight", "Alt+ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".look h4")).to_have_text("With your box")
    expect(button(page, "Correct it")).to_be_visible()

    page.reload()
    expect(page.locator(".own")).to_have_text("Your answer: 12,50 €")
    [row] = corrections(page, tmp_path)
    assert (row.text, row.answers, list(row.box)) == (HTML, ("12,50 €",), [490, 481, 600, 531])
    assert row.image.read_bytes() == SQUARE["scan.png"]

    button(page, "Teach a model from these").click()
    expect(page.locator("#kind")).to_have_value("calibrate")
    expect(page.locator("#job-form")).to_contain_text("corrections.zip")


def test_after_a_comparison_corrections_go_to_the_question_compared(visit, tmp_path, device):
    engine = ScriptedEngine(lambda call: box_then("9.00" if call.pictures[1:] else "unclear")(call))
    page = visit(runtime_with(engine, tmp_path / "data"), **device)
    hand_over(page.locator("body"), "drop", SQUARE)
    answered(page, "Who?")
    answered(page, "When?")
    button(page, "Compare without zooming").first.click()
    expect(page.locator(".answer")).to_have_text(["9.00", "unclear", "9.00"])
    expect(button(page, "Correct it")).to_have_count(2)

    button(page, "Edit the box").click()
    expect(page.locator("#box-for")).to_have_text("For Who?")
    button(page, "Ask again here").click()
    expect(button(page, "Corrections 1")).to_be_visible()
    button(page, "Correct it").last.click()
    page.get_by_label("Right answer").fill("")
    page.keyboard.press("Enter")
    rows = [(r.text, r.answers, bool(r.box), r.is_absent) for r in corrections(page, tmp_path)]
    assert rows == [("Who?", ("9.00",), True, False), ("When?", (), False, True)]


def shot_of(picture):
    """The page may draw it anew just after it has named the file."""
    with suppress(Error):
        return picture.screenshot()
    return picture.screenshot()


def test_every_format_is_shown_upright_and_corrected_in_that_frame(visit, tmp_path):
    upright = Image.new("RGB", (300, 400), "white")
    upright.paste("red", (30, 40, 120, 120))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    turned = upright.transpose(Image.Transpose.ROTATE_90)
    files = {f"a.{f}": encoded(turned, f, exif=exif) for f in ("JPEG", "WEBP", "PNG", "TIFF")}
    files["a.heic"] = encoded(upright, "HEIF")
    page = visit(runtime_with(ScriptedEngine(), tmp_path / "data"))

    for count, (name, data) in enumerate(files.items(), 1):
        has_thread = page.locator(".turn").count()
        hand_over(page.locator("body"), "drop", {name: data})
        if has_thread:
            button(page, "Open it").click()
        expect(page.locator("#ask h2.name")).to_have_text(name)
        seen = read_page(shot_of(page.locator(PICTURE))).image.resize((300, 400))
        assert seen.getpixel((75, 80))[1] < 40, name
        drag(page, (33, 44), (117, 116), (300, 400))
        ask(page, "What is red?")
        expect(button(page, f"Corrections {count}")).to_be_visible()

    rows = corrections(page, tmp_path)
    assert len(rows) == 5
    for row in rows:
        crop = read_page(row.image.read_bytes()).image.crop(row.box.pixels())
        assert crop.getextrema()[1][1] < 90, row


def test_a_box_is_asked_and_kept_on_its_own_page(visit, tmp_path):
    first, second = Image.new("RGB", (72, 72), "white"), Image.new("RGB", (144, 72), "blue")
    pdf = encoded(first, "PDF", save_all=True, append_images=[second])
    engine = ScriptedEngine()
    page = visit(runtime_with(engine, tmp_path / "data"))
    hand_over(page.locator("body"), "drop", {"two.pdf": pdf})
    button(page, "Next page").click()
    expect(page.get_by_alt_text("Page 2")).to_be_visible()

    button(page, "Edit the box").click()
    answered(page, "Which colour?")
    assert engine.calls[-1].pictures[0].image.size == (400, 200)
    [row] = corrections(page, tmp_path)
    assert (row.page, list(row.box)) == (2, [160, 80, 240, 120])


def test_a_dropped_file_replaces_a_thread_only_once_that_is_confirmed(visit, tmp_path):
    page = visit(runtime_with(ScriptedEngine(), tmp_path))
    hand_over(page.locator("body"), "drop", SQUARE)
    answered(page, "Total?")
    for choice, turns in (("Cancel", 1), ("Open it", 0)):
        hand_over(page.locator("body"), "drop", {"other.png": encoded(noise(300, 300))})
        button(page.get_by_role("dialog"), choice).click()
        expect(page.locator(".turn")).to_have_count(turns)


def test_of_several_zooms_the_solid_box_is_the_winners(visit, tmp_path, monkeypatch):
    def with_an_earlier_zoom(result):
        earlier = replace(result.steps[0], box=Box(100, 100, 300, 200), chosen=False)
        return {"steps": (earlier, replace(result.steps[0], chosen=True))}

    concluding(monkeypatch, with_an_earlier_zoom)
    page = visit(runtime_with(ScriptedEngine(), tmp_path))
    hand_over(page.locator("body"), "drop", SQUARE)
    answered(page, "Total?")
    expect(page.locator(".region")).to_have_count(2)
    assert drawn(page) == FOUND
    assert drawn(page, selector=".proof") == FOUND


@pytest.mark.parametrize("dialect", ["none", "viscot"])
def test_only_options_that_work_are_offered(visit, tmp_path, dialect):
    page = visit(runtime_with(ScriptedEngine(), tmp_path, dialect=dialect))
    button(page, "Try an example").click()
    expect(page.locator("#health")).to_have_text("scripted")
    page.locator("#ask-options summary").click()
    pointing = ["The model points at it"] if dialect == "viscot" else []
    ways = ["Automatic", "By the page’s words", "By spotting objects", *pointing]
    expect(page.locator("#locator option")).to_have_text([*ways, "By trying each part"])
    expect(page.get_by_label("Show the model’s reasoning")).to_be_visible(visible=bool(pointing))
    page.get_by_label("How to find the place").select_option("text")
    expect(page.locator("#reasoning, #model").filter(visible=True)).to_have_count(0)


def test_a_bad_file_a_failure_and_a_missing_box_are_said_in_words(visit, tmp_path):
    def failing(call):
        raise EngineError(f"It broke: {HTML}")

    engine = ScriptedEngine(failing)
    page = visit(runtime_with(engine, tmp_path), refusals=[400, 502])
    button(page, "Try an example").click()
    expect(page.locator("#question")).to_have_value("What is the booking number?")
    button(page, "Ask").click()
    expect(page.get_by_role("alert")).to_contain_text(f"It broke: {HTML}")

    engine.script = box_then("9.00", box="no idea")
    button(page, "Try again").click()
    expect(page.locator(".look .notice.warning")).to_be_visible()
    expect(page.locator("#box")).to_be_hidden()

    hand_over(page.locator("body"), "drop", {"notes.docx": b"not an image"})
    expect(page.get_by_role("alert")).to_contain_text("notes.docx: The file is not an image")
    expect(page.locator(".answer")).to_have_text("9.00")


def test_a_double_click_asks_once_and_only_stop_frees_the_engine(visit, tmp_path, device):
    engine = GatedEngine(allowed=0)
    page = visit(runtime_with(engine, tmp_path), **device)
    hand_over(page.locator("body"), "drop", SQUARE)
    page.get_by_label("Question", exact=True).fill("Total?")
    button(page, "Ask").dblclick()
    page.keyboard.press("Enter")
    wait_until(lambda: engine.waiting)
    expect(page.locator(".turn")).to_have_count(1)
    button(page, "Stop").click()
    expect(page.locator(".look .facts")).to_have_text("Stopped.")
    wait_until(lambda: not engine.waiting)
