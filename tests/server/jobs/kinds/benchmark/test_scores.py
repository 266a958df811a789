"""Which arms a benchmark job runs, and how it scores them."""

import json
from dataclasses import replace

import pytest

from support.jobs import content
from support.labelled import (
    MARK,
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
from support.scripted import ScriptedEngine
from viscot.models.engine import Capability
from viscot.models.errors import EngineError
from viscot.models.families import UNLISTED

SWITCHES = {"no-expand", "no-center", "no-expand-no-center"}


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


def test_a_judges_lasting_error_on_one_reply_is_a_failure_and_not_a_zero(server, data):
    def judge(call):
        if "Total 0?" in call.text:
            raise EngineError("No reply.")
        return "score: 1"

    with server(judge=judge) as client:
        arm = finished(client, "benchmark", data, locators=["none"])["result"]["arms"]["none"]
    assert (arm["judge"], arm["judge_failed"], arm["n"]) == (1, 1, 6)
