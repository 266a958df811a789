"""Jobs whose rows are about all the pages of a file."""

import pytest

from support.grounded import NOT_FOUND, concluding
from support.jobs import (
    GatedEngine,
    content,
    ended,
    rows_of,
    scans,
    submit,
    wait_for_items,
)
from support.labelled import finished, lines_of, warnings_of, write_rows
from support.packs import ANSWER, QUESTION, SIZES, concierge, pack
from support.scripted import ScriptedEngine
from viscot.pipelines.evaluation import trials

ROW = {"image": "pack.pdf", "question": QUESTION, "answer": ANSWER}


@pytest.fixture
def engine():
    return ScriptedEngine(concierge)


@pytest.fixture(autouse=True)
def a_pack(root):
    (root / "pack.pdf").write_bytes(pack())


def test_per_file_gives_a_row_for_each_file_and_question_with_its_page(client, root):
    (scans(root, 1) / "torn.pdf").write_bytes(pack()[:40])
    questions = [QUESTION, "When is breakfast served?"]
    job = ended(client, submit(client, root, per="file", questions=questions))
    code, hour, scan, _, torn, _ = rows_of(client, job)
    assert [(row["answer"], row["page"]) for row in (code, hour)] == [(ANSWER, 3), ("ten", 2)]
    assert (scan["page"], torn["page"], bool(torn["error"])) == (1, None, True)
    assert job["result"].items() >= {"files": 3, "pages": 5, "rows": 6, "errors": 2}.items()


def test_what_no_page_of_a_file_holds_has_no_page(client, root, monkeypatch):
    concluding(monkeypatch, NOT_FOUND)
    [row] = rows_of(client, ended(client, submit(client, root, per="file")))
    assert (row["status"], row["page"], row["region"]) == ("not_found", None, None)


def test_a_box_lies_on_each_files_first_page(client, root):
    [row] = rows_of(
        client, ended(client, submit(client, root, per="file", box=[40, 180, 700, 250]))
    )
    assert row["warnings"][0]["code"] == "first_page_only" and row["page"] in (1, None)


def test_a_job_per_file_goes_on_after_a_restart_without_asking_again(server, root):
    (root / "second.pdf").write_bytes(pack())
    with server(GatedEngine(allowed=1, script=concierge)) as client:
        job_id = submit(client, root, per="file", questions=[QUESTION], locator="none")
        wait_for_items(client, job_id, 1)
    with server(engine := GatedEngine(script=concierge)) as client:
        rows = rows_of(client, ended(client, job_id))
    assert [row["page"] for row in rows] == [3, 3] and engine.answers == 1


def test_a_benchmark_searches_the_rows_with_neither_a_page_nor_a_box(client, root):
    rows = [ROW | {"evidence_page": page} for page in (3, 3, 3, 2)]
    rows += [ROW, ROW | {"page": 2}, ROW | {"box": [40, 180, 700, 250]}]
    job = finished(
        client, "benchmark", write_rows(root / "q.jsonl", rows), locators=["text", "none"]
    )
    outcomes = [line["arms"]["text"] for line in lines_of(client, job, "questions.jsonl")]
    assert [each["page"] for each in outcomes] == [3, 3, 3, 3, 3, None, None]
    assert "first_page_only" in outcomes[-1]["warnings"]
    assert [arm["right_page"] for arm in job["result"]["arms"].values()] == [0.75, None]
    assert warnings_of(job) == {"no_page_named"}
    assert "q.jsonl, line 7 ('pack.pdf', 3 pages). " in job["warnings"][0]["message"]


def test_the_report_draws_a_searched_row_on_the_page_that_was_found(client, root):
    data = write_rows(root / "q.jsonl", [ROW | {"evidence_page": 3}])
    report = content(client, finished(client, "benchmark", data, locators=["text"]), "report.html")
    for words in ('viewBox="0 0 {} {}"'.format(*SIZES[2]), "pack.pdf, page 3", "Right page"):
        assert words in report.decode()


@pytest.mark.parametrize(("timed", "indexes"), [(True, 1 + 2), (False, 1)])
def test_each_timed_arm_has_an_index_of_its_own(client, root, monkeypatch, timed, indexes):
    finders, ask = set(), trials.asking.ask

    def noting(model, document, question, options, desk):
        finders.add(desk.finder)
        return ask(model, document, question, options, desk)

    monkeypatch.setattr(trials.asking, "ask", noting)
    data = write_rows(root / "q.jsonl", [ROW, ROW])
    finished(client, "benchmark", data, locators=["center", "none"], timed=timed)
    assert len(finders) == indexes
