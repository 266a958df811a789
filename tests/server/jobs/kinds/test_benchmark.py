import json
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from support.jobs import GatedEngine, content, ended, upload, wait_for_items, zipped
from support.labelled import (
    MARK,
    MARK_AS_WRITTEN,
    finished,
    lines_of,
    marked,
    post,
    receipts,
    short_sighted,
    warnings_of,
    write_rows,
)
from support.pdfs import in_no_font
from support.pictures import encoded, noise
from support.reading import ScriptedOcr
from support.scripted import ScriptedEngine
from support.serving import loaded, runtime_with, serving
from viscot.models.engine import Capability
from viscot.models.errors import EngineError, EngineUnavailable
from viscot.models.families import UNLISTED
from viscot.pipelines import visual_cot
from viscot.pipelines.boxes import Box
from viscot.pipelines.events import result_of
from viscot.pipelines.grounding import Evidence
from viscot.pipelines.visual_cot import Answer
from viscot.server.pool import judge_roles, roles
from viscot.server.schemas.benchmark import NAMED_ARMS

SWITCHES = {"no-expand", "no-center", "no-expand-no-center"}


@pytest.fixture
def data(tmp_path):
    return receipts(tmp_path / "in" / "receipts.jsonl")


@pytest.fixture
def server(tmp_path):
    @contextmanager
    def start(engine=None, judge=None, **settings):
        engine, settings["judge"] = engine or ScriptedEngine(short_sighted), judge and "judge"
        runtime = runtime_with(engine, tmp_path / "data", data_root=[tmp_path], **settings)
        runtime.resources.pool.slots[judge_roles.judge] = loaded(ScriptedEngine(judge))
        with serving(runtime) as client:
            yield client

    return start


def test_a_pages_warning_is_in_every_arms_row(server, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.pdf").write_bytes(in_no_font())
    data = tmp_path / "in" / "questions.jsonl"
    data.write_text(json.dumps({"image": "a.pdf", "question": "Total?", "answer": "9.00"}))
    with server() as client:
        job = finished(client, "benchmark", data, locators=["none", "generate"])
        [line] = lines_of(client, job, "questions.jsonl")
    assert [arm["warnings"][0] for arm in line["arms"].values()] == ["missing_font"] * 2
    assert "missing_font" in [warning["code"] for warning in job["warnings"]]


def test_given_only_data_every_arm_is_scored_against_one_pass(server, data):
    with server() as client:
        job = finished(client, "benchmark", data)
        lines = lines_of(client, job, "questions.jsonl")
        assert json.loads(content(client, job, "summary.json")) == job["result"]
    result, arms = job["result"], job["result"]["arms"]
    assert set(arms) >= {"none", "generate", "center", "random", "given", "tiled", *SWITCHES}
    assert "attention" not in arms
    assert (result["questions"], result["images"], result["baseline"]) == (6, 3, "none")
    for name, anls, box_accuracy, image_tokens in [
        ("none", 0, None, 64),
        ("generate", 1, 1, 192),
        ("center", 0, 0, 128),
        ("given", 1, 1, 128),
        ("tiled", 1, None, 64),
    ]:
        arm = arms[name]
        assert (arm["n"], arm["anls"], arm["contains"], arm["judge"]) == (6, anls, anls, None)
        assert arm["box_accuracy"] == arm["crop_holds_box"] == box_accuracy
        assert arm["image_tokens_per_question"] == image_tokens
        assert arm["seconds_per_question"] is not None
    assert arms["generate"]["gains"]["anls"] == {"mean": 1, "low": 1, "high": 1}
    assert lines[0]["arms"]["generate"]["region"] == [618, 703, 842, 927]
    assert lines[0]["arms"]["no-expand"]["region"] == [700, 785, 760, 845]


def test_a_model_that_writes_no_boxes_gets_the_arms_that_it_allows(server, data):
    family, can = replace(UNLISTED, name="smolvlm"), (Capability.IMAGES, Capability.ATTENTION)
    engine = ScriptedEngine(short_sighted, family=family, capabilities=can, attention=[[0, 1]])
    with server(engine) as client:
        setup = finished(client, "benchmark", data, limit=1)["result"]["setup"]
    assert "generate" not in setup["arms"]
    assert {setup["arms"][name]["locator"] for name in ("attention", *SWITCHES)} == {"attention"}


def test_the_run_records_its_model_seed_options_and_prompts(server, data):
    engine = ScriptedEngine(short_sighted)
    engine.revision = "abc123"
    with server(engine) as client:
        arms = {"wide": {"sampler": {"min_size": 500}, "ground": False}}
        setup = finished(client, "benchmark", data, arms=arms, seed=7, limit=1)["result"]["setup"]
    wide = setup["arms"]["wide"]
    assert (setup["model"], setup["seed"]) == ({"name": "scripted", "revision": "abc123"}, 7)
    assert (wide["options"], wide["locator"], wide["least_crop"]) == (arms["wide"], "generate", 500)
    assert wide["prompts"]["box"].format(question="total 0?") == engine.calls[-2].text
    assert (
        wide["prompts"]["answer"]
        .format(question="Total 0?", box="")
        .endswith(engine.calls[-1].text)
    )


def test_no_arm_or_run_shares_a_cache_and_warm_up_has_its_own(server, data):
    engine, salts = ScriptedEngine(short_sighted), defaultdict(list)
    with server(engine) as client:
        for _ in range(2):
            job = finished(client, "benchmark", data, locators=["none", "generate"])
        images = [line["image"] for line in lines_of(client, job, "questions.jsonl")]
    for call in engine.calls:
        salts[call.decoding.cache_salt].append(call)
    assert [len(calls) for calls in salts.values()] == [3, 6, 12] * 2
    assert images == ["0.png", "0.png", "1.png", "1.png", "2.png", "2.png"]


def test_questions_are_timed_one_at_a_time(server, data):
    overlap = []
    engine = ScriptedEngine(lambda call: overlap.append(engine.running) or "9.00", delay=0.002)
    with server(engine) as client:
        finished(client, "benchmark", data, locators=["none", "center"])
    assert set(overlap) == {1}


def test_untimed_arms_share_the_cache_and_get_the_same_scores_without_seconds(server, data):
    with server(engine := ScriptedEngine(short_sighted)) as client:
        untimed = finished(client, "benchmark", data, timed=False)
        assert {call.decoding.cache_salt for call in engine.calls} == {None}
        assert b"It takes" not in content(client, untimed, "report.html")
        timed = finished(client, "benchmark", data)
    assert untimed["result"]["arms"] == {
        name: arm | {"seconds_per_question": None} for name, arm in timed["result"]["arms"].items()
    }


def test_random_boxes_differ_by_question_and_repeat_with_the_seed(server, data):
    def boxes(seed):
        job = finished(client, "benchmark", data, locators=["random"], seed=seed)
        return [tuple(x["arms"]["random"]["box"]) for x in lines_of(client, job, "questions.jsonl")]

    with server() as client:
        first = boxes(0)
        assert first == boxes(0) != boxes(1)
    assert len(set(first)) == 6


def test_a_restarted_run_gives_the_unbroken_runs_scores(server, data):
    def untimed(job):
        arms = job["result"]["arms"]
        return {name: arm | {"seconds_per_question": None} for name, arm in arms.items()}

    locators = ["none", "random"]
    with server(GatedEngine(allowed=9, script=short_sighted)) as client:
        job_id = post(client, "benchmark", data, locators=locators).json()["id"]
        wait_for_items(client, job_id, 3)
    with server(engine := GatedEngine(script=short_sighted)) as client:
        resumed = ended(client, job_id)
        assert engine.answers == 2 + 3 * 2  # the warm-up, and the three questions that were left
        assert untimed(resumed) == untimed(finished(client, "benchmark", data, locators=locators))


def test_a_limit_takes_from_every_source(server, tmp_path):
    for source in ("docvqa", "gqa"):
        receipts(tmp_path / "in" / f"{source}.jsonl")
    with server() as client:
        result = finished(client, "benchmark", tmp_path / "in", locators=["given"], limit=3)[
            "result"
        ]
    assert {name: arms["given"]["n"] for name, arms in result["sources"].items()} == {
        "docvqa": 2,
        "gqa": 1,
    }
    assert list(result["domains"]) == ["Doc/Text", "Relation Reasoning"]


def test_referring_expressions_are_only_located(server, tmp_path):
    marked(tmp_path / "a.png")
    row = {"img_path": "a.png", "expression": "the Red mark", "bbox": MARK}
    with server(engine := ScriptedEngine(short_sighted)) as client:
        job = finished(client, "benchmark", write_rows(tmp_path / "refcoco.jsonl", [row]))
        assert b"Hits" in content(client, job, "report.html")
    arms = job["result"]["arms"]
    assert (arms["generate"]["box_accuracy"], arms["generate"]["anls"]) == (1, None)
    assert not {"none", "tiled"} & set(arms)
    assert all("the red mark" in call.text.lower() for call in engine.calls)
    assert any("describes: the red mark." in call.text for call in engine.calls)


def test_data_without_boxes_has_no_box_scores_and_no_true_box_arm(server, tmp_path):
    data = receipts(tmp_path / "plain.jsonl", images=1, bboxs=[])
    with server() as client:
        arms = finished(client, "benchmark", data)["result"]["arms"]
        named = finished(client, "benchmark", data, locators=["none", "given"])
        alone = post(client, "benchmark", data, locators=["given"])
    assert "given" not in arms
    assert (arms["generate"]["anls"], arms["generate"]["box_accuracy"]) == (1, None)
    assert (named["result"]["arms"]["given"]["n"], warnings_of(named)) == (0, {"idle_arm"})
    assert (alone.status_code, alone.json()["error"]["param"]) == (400, "arms")


def test_the_true_boxs_own_crop_holds_it_where_its_edges_lie_between_pixels(server, tmp_path):
    data = receipts(tmp_path / "coco.jsonl", 1, bboxs=[[3.24, 159.6, 159.64, 472.12]])
    with server() as client:
        arm = finished(client, "benchmark", data, locators=["given"])["result"]["arms"]["given"]
    assert (arm["box_accuracy"], arm["crop_holds_box"]) == (1, 1)


def test_an_unreadable_box_is_a_miss(server, data):
    def script(call):
        return "no idea" if "total 0?" in call.text else short_sighted(call)

    with server(ScriptedEngine(script)) as client:
        arm = finished(client, "benchmark", data, locators=["generate"])["result"]["arms"][
            "generate"
        ]
    assert (arm["n"], arm["box_accuracy"]) == (6, pytest.approx(5 / 6))


def test_the_judge_grades_each_reply_once_and_its_failures_are_counted_apart(server, data):
    asked = []

    def judge(call):
        asked.append(call.text)
        return "Hmm." if "Total 0?" in call.text else "score: 0.75"

    fields = {"locators": ["given", "generate"], "judge_prompt": "{question} {truth} {answer}"}
    with server(judge=judge) as client:
        job = finished(client, "benchmark", data, **fields)
        unjudged = finished(client, "benchmark", data, locators=["none"], judge=False)
    arm = job["result"]["arms"]["given"]
    assert (arm["judge"], arm["judge_failed"], arm["n"]) == (0.75, 1, 6)
    assert (len(asked), asked[0]) == (6, '"Total 0?" "9.00" "9.00"')
    assert job["result"]["setup"]["judge_prompt"] == fields["judge_prompt"]
    assert "judge_failed" in warnings_of(job)
    assert (job["result"]["headline"], unjudged["result"]["headline"]) == ("judge", "anls")


@pytest.mark.parametrize(
    ("error", "words", "status"),
    [
        (EngineError, "Total 0?", "succeeded"),
        (EngineError, "Total", "failed"),
        (EngineUnavailable, "Total 0?", "failed"),
    ],
)
def test_one_failed_answer_is_counted_apart_but_a_dead_engine_fails_the_job(
    server, data, error, words, status
):
    def script(call):
        if words in call.text:
            raise error("Out of memory.")
        return "9.00"

    with server(ScriptedEngine(script)) as client:
        job = ended(client, post(client, "benchmark", data, locators=["none"]).json()["id"])
    assert job["status"] == status
    assert "Out of memory." in (job["error"] or job["warnings"][0])["message"]
    if job["result"]:
        arm = job["result"]["arms"]["none"]
        assert (arm["n"], arm["failed"], arm["anls"]) == (5, 1, 1)


def test_bad_rows_are_refused_by_line_or_skipped_on_request(server, data):
    with data.open("a") as file:
        file.write('{"image": "lost.png", "question": "Total?", "answer": "1"}\n')
    with server() as client:
        assert "line 7" in post(client, "benchmark", data).json()["error"]["message"]
        job = finished(client, "benchmark", data, locators=["none"], skip_bad=True)
        assert b"line 7" in content(client, job, "skipped.txt")
    assert (job["result"]["questions"], warnings_of(job)) == (6, {"rows_skipped"})


def test_a_judges_lasting_error_on_one_reply_is_a_failure_and_not_a_zero(server, data):
    def judge(call):
        if "Total 0?" in call.text:
            raise EngineError("No reply.")
        return "score: 1"

    with server(judge=judge) as client:
        arm = finished(client, "benchmark", data, locators=["none"])["result"]["arms"]["none"]
    assert (arm["judge"], arm["judge_failed"], arm["n"]) == (1, 1, 6)


def test_a_resumed_run_sees_a_replaced_image_and_forgets_a_row_that_was_bad(server, data):
    (data.parent / "2.png").unlink()
    with server(GatedEngine(allowed=3, script=short_sighted)) as client:
        job_id = post(client, "benchmark", data, locators=["none"], skip_bad=True).json()["id"]
        wait_for_items(client, job_id, 2)
    noise(900, 900).save(data.parent / "0.png")
    marked(data.parent / "2.png")
    with server() as client:
        job = ended(client, job_id)
        widths = [line["size"][0] for line in lines_of(client, job, "questions.jsonl")]
    assert (widths, job["warnings"]) == ([900, 900, 1000, 1000, 1000, 1000], [])
    assert "skipped.txt" not in [file["filename"] for file in job["files"]]


@pytest.mark.parametrize(
    ("data", "images", "name"),
    [
        ({"set/benchmark/q.csv", "set/cot/a.png", "__MACOSX/set/._cot"}, None, "cot/a.png"),
        ({"q.csv"}, "photos/a.png", "a.png"),
        ({"q.csv"}, "photos/a.png", "photos/a.png"),
    ],
)
def test_a_zip_of_a_folder_works_as_the_folder_does(server, data, images, name):
    png, table = encoded(noise()), f"image,question,answer\n{name},Total?,9\n"
    files = {path: table if path.endswith(".csv") else png for path in data}
    with server() as client:
        root = images and upload(client, "photos.zip", zipped({images: png}))
        zip_id = upload(client, "set.zip", zipped(files))
        job = finished(client, "benchmark", zip_id, image_root=root, locators=["none"])
    assert job["result"]["arms"]["none"]["n"] == 1


def test_the_servers_pixel_limit_refuses_an_image_and_bounds_a_pdfs_page(server, data):
    noise(600, 600).save(data.parent / "a.pdf")
    pdf = write_rows(
        data.parent / "pdf.jsonl", [{"image": "a.pdf", "question": "?", "answer": "1"}]
    )
    with server(max_pixels=500_000) as client:
        assert "limit of 500,000" in post(client, "benchmark", data).json()["error"]["message"]
        job = finished(client, "benchmark", pdf, locators=["none"])
        [line] = lines_of(client, job, "questions.jsonl")
    assert line["size"][0] * line["size"][1] <= 500_000


def test_what_cannot_run_is_refused_at_submission(server, data):
    with server() as client:
        for fields, words in [
            ({"locators": ["attention"]}, "The arm 'attention'"),
            ({"locators": ["sideways"]}, "given"),
            ({"arms": {"a": {"locatr": "none"}}}, "locatr"),
            ({"arms": {"a": {"locator": "given", "box": MARK}}}, "neither"),
            ({"arms": {"a": {"page": 2}}}, "page"),
            ({"arms": {"none": {}}, "locators": ["none"]}, "both"),
            ({"baseline": "best"}, "one of the arms"),
            ({"judge": True}, "--judge"),
            ({"judge_prompt": "Is it right?"}, "{truth}"),
            ({"limit": 0}, "limit"),
        ]:
            response = post(client, "benchmark", data, **fields)
            assert response.status_code == 400, fields
            assert words in response.json()["error"]["message"]
        assert post(client, "benchmark", data, arms={"a": {"model": "other"}}).status_code == 404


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
    arms = {name: NAMED_ARMS[name].as_given() for name in ("ungrounded", "square", *SWITCHES)}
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
