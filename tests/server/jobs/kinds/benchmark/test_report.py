"""A benchmark's report, with status and evidence."""

from dataclasses import replace
from html.parser import HTMLParser

import pytest

from support.jobs import content
from support.labelled import (
    MARK,
    MARK_AS_WRITTEN,
    finished,
    lines_of,
    marked,
    receipts,
    short_sighted,
    write_rows,
)
from support.reading import ScriptedOcr
from support.scripted import ScriptedEngine
from support.serving import loaded, runtime_with, serving
from viscot.pipelines import visual_cot
from viscot.pipelines.boxes import Box
from viscot.pipelines.events import result_of
from viscot.pipelines.grounding import Evidence
from viscot.pipelines.visual_cot import Answer
from viscot.server.pool import roles
from viscot.server.schemas.benchmark import NAMED_ARMS


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_users_text_stays_text(server, tmp_path):
    markup = '"><script>x</script>'
    data = receipts(tmp_path / "in.jsonl", question=markup, dataset=markup, answer=markup)

    def script(call):
        if "bounding box" in call.text:
            return MARK_AS_WRITTEN
        return markup if len(call.pictures) > 1 else "<marquee>"

    with server(ScriptedEngine(script)) as client:
        job = finished(client, "benchmark", data, locators=["none"], arms={markup: {}})
        page = Page(content(client, job, "report.html").decode())
    assert "svg" in page.tags
    assert not {"script", "marquee", "link"} & page.tags
    assert len(page.links) == 6  # a picture and a crop for each of the three images
    assert all(link.startswith("data:image/jpeg") for link in page.links)
    for words in (markup, "A clear gain", "against cost", "Gain by box size", "The true boxes"):
        assert words in page.text


@pytest.fixture
def grounding(monkeypatch):
    """Reads the page, answers from a second zoom on the mark in two lines, and finds no fax."""
    grounded, answer = [], visual_cot.ask
    lines = [Box(700, 800, 760, 815), Box(700, 815, 730, 830)]
    evidence = tuple(Evidence(box, "9.00", "ocr") for box in lines)

    async def ground(model, image, question, options, aids):
        grounded.append(options.ground)
        await aids.reader.read(aids.pages[0])
        result = await result_of(
            answer(model, image, question, replace(options, ground=False)), Answer
        )
        if "Fax" in question:
            yield replace(result, text="", guess="9.00", status="not_found")
            return
        first = replace(result.steps[0], box=Box(0, 0, 9, 9), chosen=False)
        steps = first, replace(first, box=Box(*MARK), chosen=True)
        fields = {"status": "verified", "confidence": 0.75, "evidence": evidence, "steps": steps}
        yield replace(result, text="9,00", guess="9.0", **fields)

    monkeypatch.setattr(visual_cot, "ask", ground)
    return grounded


def test_status_and_evidence_are_kept_scored_and_reported(server, data, grounding):
    with data.open("a") as file:
        file.write('{"image": "2.png", "question": "Fax?", "answer": ""}\n')
    with server(judge=lambda call: "Hmm." if "Fax" in call.text else "score: 1") as client:
        job = finished(client, "benchmark", data, locators=["center"])
        first, *_, last = (x["arms"]["center"] for x in lines_of(client, job, "questions.jsonl"))
        page = Page(content(client, job, "report.html").decode())
    assert (first["status"], first["guess"], first["box"]) == ("verified", "9.0", MARK)
    assert first["evidence"][0].items() >= {"text": "9.00", "source": "ocr"}.items()
    assert (last["status"], last["guess"], last["anls"]) == ("not_found", "9.00", None)
    expected = {"n": 6, "exact": 1, "exact_match": 0, "verified": 1, "verified_precision": 1}
    expected |= {"not_found": 0, "absent": 1, "absent_not_found": 1, "absent_verified": 0}
    expected |= {"evidence_iou": 1, "box_accuracy": 1, "calibration_error": 0.25, "judge_failed": 0}
    assert {name: job["result"]["arms"]["center"][name] for name in expected} == expected
    for words in ("Right if verified", "Absent: not found", "The confidence of center"):
        assert words in page.text


def test_absent_questions_alone_make_a_report(server, tmp_path, grounding):
    data = receipts(tmp_path / "absent.jsonl", 1, question="Fax?", answer="", bboxs=[])
    with server() as client:
        job = finished(client, "benchmark", data, locators=["none", "center"])
    arm = job["result"]["arms"]["center"]
    assert (job["result"]["headline"], job["warnings"]) == ("absent_not_found", [])
    assert (arm["n"], arm["anls"], arm["absent"], arm["absent_not_found"]) == (0, None, 2, 1)


@pytest.mark.parametrize(("timed", "reads"), [(True, 1 + 2 * 3), (False, 3)])
def test_each_timed_arm_reads_each_page_once_after_a_warm_up(
    tmp_path, data, grounding, timed, reads
):
    runtime = runtime_with(ScriptedEngine(short_sighted), tmp_path / "data", data_root=[tmp_path])
    runtime.resources.pool.slots[roles.ocr] = loaded(ocr := ScriptedOcr("Total  9.00"))
    with serving(runtime) as client:
        finished(client, "benchmark", data, locators=["center", "random"], timed=timed)
    assert ocr.reads == reads


def test_the_papers_method_and_its_ablations_are_not_grounded(server, data, grounding):
    names = "ungrounded", "square", "no-expand", "no-center", "no-expand-no-center"
    arms = {name: NAMED_ARMS[name].as_given() for name in names}
    with server() as client:
        finished(client, "benchmark", data, locators=["generate", "given"], arms=arms, limit=1)
    assert set(grounding) == {False}


def test_an_expression_with_a_null_box_is_right_only_if_it_is_not_found(server, tmp_path):
    marked(tmp_path / "a.png")
    boxes = {"the cat": MARK, "the dog": None, "the cow": None}
    rows = [{"image": "a.png", "expression": words, "box": box} for words, box in boxes.items()]
    with server(things={"cat": [(MARK, 0.9)], "cow": [(MARK, 0.9)]}) as client:
        job = finished(client, "benchmark", write_rows(tmp_path / "things.jsonl", rows))
    arm = job["result"]["arms"]["detect"]
    assert (arm["n"], arm["box_accuracy"], arm["absent"], arm["absent_not_found"]) == (1, 1, 2, 0.5)
