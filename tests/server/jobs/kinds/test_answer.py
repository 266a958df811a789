import csv
import io
import os
from dataclasses import replace

import pytest

from support.grounded import NOT_FOUND, VERIFIED, WORDS, concluding
from support.jobs import content, ended, post_job, reading, rows_of, scans, submit
from support.pdfs import in_no_font
from support.pictures import as_url, noise
from support.scripted import box_then
from viscot.models.errors import InputError
from viscot.pipelines.boxes import Box
from viscot.server.jobs.kinds import answer


def table_of(client, job):
    return list(
        csv.DictReader(io.StringIO(content(client, job, "answers.csv").decode("utf-8-sig")))
    )


def three_pages(path):
    noise(seed=1).save(path, save_all=True, append_images=[noise(seed=2), noise(seed=3)])


def test_a_row_holds_what_the_answer_route_gives(client, root):
    options = {"sampler": {"min_size": 50}, "max_tokens": 9, "ground": False}
    job = ended(client, submit(client, scans(root, 1), **options))
    body = {"image": as_url((root / "scan1.png").read_bytes()), "question": "Total?"} | options
    reply = client.post("/v1/answer", json=body).json()
    [row], [cells], [step] = rows_of(client, job), table_of(client, job), reply["steps"]
    assert (row["answer"], row["confidence"]) == (reply["answer"], reply["confidence"])
    assert (row["box"], row["region"]) == (step["box"], step["region"])
    assert [int(cells[corner]) for corner in ("x0", "y0", "x1", "y1")] == step["box"]
    assert (cells["answer"], cells["confidence"]) == (reply["answer"], "0.9048")


def test_every_question_is_asked_of_every_page_which_is_decoded_once(client, root, monkeypatch):
    decoded, read_page = [], answer.read_page
    monkeypatch.setattr(
        answer, "read_page", lambda *a, **k: decoded.append(a[1]) or read_page(*a, **k)
    )
    three_pages(root / "bill10.pdf")
    three_pages(root / "bill2.tiff")
    job = ended(client, submit(client, root, questions=["Total?", "Date?"]))
    rows = rows_of(client, job)
    assert [(row["file"], row["page"], row["question"]) for row in rows] == [
        (file, page, question)
        for file in ("bill2.tiff", "bill10.pdf")
        for page in (1, 2, 3)
        for question in ("Total?", "Date?")
    ]
    assert len({row["answer"] for row in rows[:6]}) == 6
    assert sorted(decoded) == [1, 1, 2, 2, 3, 3]
    assert job["result"].items() >= {"files": 2, "pages": 6, "rows": 12, "errors": 0}.items()


def test_page_picks_one_page_of_each_file(client, root):
    three_pages(scans(root, 1) / "bill.pdf")
    bill, scan = rows_of(client, ended(client, submit(client, root, page=2)))
    assert (bill["page"], bill["error"]) == (2, None) and "no page 2" in scan["error"]


def test_a_bad_file_is_an_error_in_its_own_row(client, root):
    whole = (scans(root, 1) / "scan1.png").read_bytes()
    (root / "cut.png").write_bytes(whole[: len(whole) // 2])
    (root / "empty.jpg").touch()
    (root / "gone.png").symlink_to(root / "nowhere.png")
    (root / "letter.docx").write_bytes(b"PK\3\4")
    (root / ".DS_Store").write_bytes(b"litter")
    job = ended(client, submit(client, root))
    *bad, good = rows_of(client, job)
    assert [row["file"] for row in bad] == ["cut.png", "empty.jpg", "gone.png", "letter.docx"]
    assert all(row["error"] and row["answer"] is None for row in bad) and good["answer"]
    assert job["result"]["errors"] == 4 and "4 of 5 rows" in job["warnings"][0]["message"]


def test_a_file_name_that_is_not_unicode_is_spelled_out(client, root):
    (scans(root, 1) / "scan1.png").rename(root / os.fsdecode(b"caf\xe9.png"))
    [row] = rows_of(client, ended(client, submit(client, root)))
    assert (row["file"], row["error"]) == ("caf\\xe9.png", None)


def test_a_question_that_the_engine_refuses_spoils_only_its_row(client, engine, root):
    def script(call):
        if "long" in call.text.lower():
            raise InputError("The prompt does not fit.")
        return reading(call)

    engine.script = script
    job = ended(client, submit(client, scans(root, 1), questions=["Long?", "Total?"]))
    assert [row["error"] for row in rows_of(client, job)] == ["The prompt does not fit.", None]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=SUM(A1:A9)", "'=SUM(A1:A9)"),
        ("+60 3 1234", "'+60 3 1234"),
        ("-2+3", "'-2+3"),
        ("@home", "'@home"),
        ("-9.00", "-9.00"),
        ('Café "Ü", 2\nlines', 'Café "Ü", 2\nlines'),
    ],
)
def test_no_cell_runs_as_a_formula_and_the_jsonl_is_exact(client, engine, root, text, cell):
    engine.script = box_then(text)
    noise().save(root / "=1+1.png")
    job = ended(client, submit(client, root, questions=["=2+2?"]))
    [cells], [row] = table_of(client, job), rows_of(client, job)
    assert (cells["file"], cells["question"], cells["answer"]) == ("'=1+1.png", "'=2+2?", cell)
    assert (row["file"], row["question"], row["answer"]) == ("=1+1.png", "=2+2?", text)


def test_a_json_schema_is_still_enforced_after_a_restart(server, engine, root):
    form = {"type": "json_schema", "json_schema": {"schema": {"type": "integer"}}}
    engine.allowed = 0
    with server() as client:
        job_id = submit(client, scans(root, 1), response_format=form, locator="none")
    engine.allowed, engine.script = 1, lambda call: call.decoding.json_schema["type"]
    with server() as client:
        assert rows_of(client, ended(client, job_id))[0]["answer"] == "integer"


@pytest.mark.parametrize(
    ("fields", "status", "param"),
    [
        ({"questions": []}, 400, "questions"),
        ({"questions": [" "]}, 400, "questions.0"),
        ({"locator": "attention"}, 400, "locator"),
        ({"include": ["crop"]}, 400, "include"),
        ({"model": "other"}, 404, "model"),
    ],
)
def test_what_cannot_work_is_refused_at_submission(client, root, fields, status, param):
    response = post_job(client, scans(root, 1), **fields)
    assert (response.status_code, response.json()["error"]["param"]) == (status, param)


def test_the_table_holds_the_warnings_of_the_page_and_of_the_answer(client, engine, root):
    engine.script = box_then("a long answer of many words")
    (root / "a.pdf").write_bytes(in_no_font())
    job = ended(client, submit(client, root, max_tokens=2))
    [cells], [row] = table_of(client, job), rows_of(client, job)
    assert [each["code"] for each in row["warnings"]] == ["missing_font", "answer_cut_short"]
    assert all(
        f"{each['code']}: {each['message']}" in cells["warnings"] for each in row["warnings"]
    )
    assert list(cells)[9:11] == ["error", "warnings"] and not cells["error"]
    assert "missing_font on 1, answer_cut_short on 1" in job["warnings"][0]["message"]


def test_a_stored_row_without_warnings_has_an_empty_cell():
    row = answer.Row.model_validate({"file": "a.png", "page": 1, "question": "Total?"})
    assert dict(zip(answer.COLUMNS, row.cells(), strict=True))["warnings"] == ""


def test_a_row_that_was_stored_without_a_status_is_unverified():
    stored = {"file": "a.png", "page": 1, "question": "Total?"}
    answered, failed = (answer.Row(**stored, **more) for more in ({"answer": "9"}, {"error": "No"}))
    assert (answered.status, answered.guess, failed.status) == ("unverified", "9", None)


def test_a_rows_box_is_its_first_evidence_whose_text_stays_text(client, root, monkeypatch):
    calls = concluding(monkeypatch, VERIFIED)
    job = ended(client, submit(client, scans(root, 1)))
    [row], [cells] = rows_of(client, job), table_of(client, job)
    assert (row["box"], row["evidence"][0]["text"], cells["x0"]) == (WORDS, "=9.00", "700")
    last = [("status", "verified"), ("guess", "9.0"), ("evidence", "'=9.00 | net")]
    assert list(cells.items())[-3:] == last
    assert [job["result"][name] for name in ("verified", "unverified", "not_found")] == [1, 0, 0]
    assert calls[0][1].reader


def test_without_evidence_a_row_has_the_zoom_that_was_chosen(client, root, monkeypatch):
    won = {"box": Box(*WORDS), "region": Box(1, 2, 3, 4), "thought": "Here.", "chosen": True}

    def conclusion(result):
        [step] = result.steps
        return {"evidence": (), "steps": (replace(step, chosen=False), replace(step, **won))}

    concluding(monkeypatch, conclusion)
    [row] = rows_of(client, ended(client, submit(client, scans(root, 1))))
    assert (row["box"], row["region"], row["thought"]) == (WORDS, [1, 2, 3, 4], "Here.")


def test_what_is_not_found_is_no_error_and_has_no_box(client, root, monkeypatch):
    concluding(monkeypatch, NOT_FOUND)
    job = ended(client, submit(client, scans(root, 1)))
    [row] = rows_of(client, job)
    assert (row["answer"], row["status"], row["box"], row["error"]) == ("", "not_found", None, None)
    assert (job["result"]["not_found"], job["result"]["errors"], job["warnings"]) == (1, 0, [])
