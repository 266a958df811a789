import json
import tracemalloc

import openpyxl
import pytest
from PIL import Image

from viscot.pipelines.boxes import Box
from viscot.pipelines.datasets import DOMAINS, Problem, Question, checked, questions

ROW = {"image": "a.png", "question": "Total?", "answer": "9.50"}


REQUEST = (
    " Please provide the bounding box coordinate of the region that can help you answer the "
    "question better."
)


def conversation(image="a.png", **more):
    turns = [f"<image>\nTotal?{REQUEST}", "[0.050, 0.350, 0.150, 0.450]", "<image>", "9.50"]
    return {
        "image": [image, f"{image}###[10, 20, 30, 40]"],
        "conversations": [{"value": turn} for turn in turns],
        **more,
    }


@pytest.fixture(autouse=True)
def image(put):
    return put("a.png")


def test_a_data_set_row_keeps_its_answers_its_thought_and_the_union_of_its_boxes(put, image):
    more = {
        "possible_answers": ["nine", "9.50", "9.50"],
        "full_answer": "It is 9.50.",
        "thought": "Look down.",
        "bboxs": [[10, 20, 30, 40], [50, 5, 260, 30]],
        "dataset": "gqa",
    }
    assert list(questions(put("q.jsonl", [ROW | more]))) == [
        Question(
            id="q.jsonl:1",
            source="gqa",
            file="q.jsonl",
            line=1,
            image=image,
            text="Total?",
            answers=("9.50", "nine", "9.50"),
            box=Box(10, 5, 200, 40),
            thought="Look down.",
            full_answer="It is 9.50.",
        )
    ]


@pytest.mark.parametrize(
    ("dataset", "folder"),
    [("gqa", ""), ("gqa", "gqa"), ("gqa", "cot/gqa"), ("textcap", "cot/textvqa")],
)
def test_images_are_found_where_the_authors_put_them(put, tmp_path, dataset, folder):
    expected = put(f"root/{folder}/a.png")
    [question] = questions(put("data/q.jsonl", [ROW | {"dataset": dataset}]), tmp_path / "root")
    assert question.image == expected


def test_the_published_benchmark_gives_each_question_once(put, tmp_path):
    name = "cot/v7w/b.png"
    put(name)
    put("benchmark/visual7w.json", json.dumps([conversation(name, dataset="v7w")]))
    row = {"img_path": name, "expression": "Total?", "bbox": [10, 20, 30, 40], "question_id": 0}
    put("benchmark_det/visual7w.jsonl", [row])
    [answered] = questions(tmp_path)
    [boxed] = questions(tmp_path / "benchmark_det", tmp_path / "cot")
    assert (answered.answers, boxed.answers) == (("9.50",), ())
    for found in answered, boxed:
        assert (found.text, found.box, found.kind) == ("Total?", (10, 20, 30, 40), "question")
        assert (found.source, DOMAINS[found.source]) == ("visual7w", "General VQA")


def test_refcoco_rows_are_referring_expressions(put):
    put("coco/train2014/b.png")
    row = {"img_path": "b.png", "expression": "left cat", "bbox": [1.5, 2, 30, 40], "sent_id": 1}
    [found] = questions(put("REC_refcoco_unc_val.jsonl", [row]))
    assert (found.kind, found.text, found.box) == ("expression", "left cat", (1.5, 2, 30, 40))
    assert found.source not in DOMAINS


@pytest.mark.parametrize(
    "content",
    [
        "image,question,answer\na.png,Café?,9.50",
        "\ufeffImage;Question;Answer\r\n\r\na.png;Café?;9.50\r\n;;\r\n",
        "sep=;\nimage;question;answer\na.png;Café?;9.50\n",
        "[Draft] Receipts, March\n\nFile name\tQUESTION \tAnswer\t\n.\\a.png\tCafé?\t9.50\t\n",
        ',answer,question,image\r0, "9.50", Café? ,a.png\r,answer,question,image\r',
        '\n{"Image": "a.png", "question": "Café?", "answer": 9.50, "bboxs": null}\r\n\r\n',
        '\ufeff[\n{"image": "a.png", "question": "Café?", "answers": [9.50]}]',
        '{\n"image": "a.png",\n"question": "Café?",\n"answer": 9.50\n}',
    ],
)
def test_files_as_people_save_them_read_alike_whatever_their_suffix(put, image, content):
    [found] = questions(put("q.txt", content))
    assert (found.image, found.text, found.answers) == (image, "Café?", ("9.50",))


@pytest.mark.parametrize(
    ("columns", "cells"),
    [("box", "[1.5, 2, 30, 40]"), ("bbox", "1.5 2 30 40"), ("x0;y0;x1;y1", "1,5;2;30;40")],
)
def test_a_sheet_may_have_a_box_and_numbered_answers(put, columns, cells):
    [found] = questions(
        put("q.csv", f"image;question;Answer 1;Answer 2;{columns}\na.png;Q;a;b;{cells}")
    )
    assert (found.answers, found.box) == (("a", "b"), (1.5, 2, 30, 40))


def test_unseen_characters_leave_the_text_but_not_the_file_name(put):
    image = put("scan\xa01.png")
    row = {"image": image.name, "question": "Cafe\u0301\xa0bill?", "answer": "9\xa0EUR\0"}
    [found] = questions(put("q.jsonl", [row]))
    assert (found.image, found.text, found.answers) == (image, "Caf\xe9 bill?", ("9 EUR",))


def test_four_turns_are_read_without_the_box_request_too(put):
    [found] = questions(put("q.json", json.dumps([conversation()]).replace(REQUEST, "")))
    assert (found.text, found.answers) == ("Total?", ("9.50",))


def test_a_box_follows_its_image_through_a_resize(put):
    row = ROW | {"width": 400, "height": 200, "bboxs": [[20, 40, 60, 80]]}
    [found] = questions(put("q.jsonl", [row]))
    assert found.box == (10, 20, 30, 40)


def test_a_row_picks_a_page(put, tmp_path):
    page = Image.new("L", (20, 20))
    page.save(tmp_path / "b.pdf", save_all=True, append_images=[page])
    found, problem = questions(put("q.csv", "image,question,answer,page\nb.pdf,Q,A,2\nb.pdf,Q,A,3"))
    assert found.page == 2
    assert "no page 3" in problem.message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": "gone.png"}, "'gone.png' was not found"),
        ({"image": "x" * 5000}, "was not found"),
        ({"image": "../a.png"}, "outside"),
        ({"image": "link.png"}, "outside"),
        ({"image": "cut.png"}, "cut short"),
        ({"question": " "}, "`question` is missing"),
        ({"question": "\ud83d"}, "UTF-8"),
        ({"answer": None}, "neither an `answer` nor a `box`"),
        ({"bboxs": [[1, 2, 3]]}, "four numbers"),
        ({"bboxs": [[1, 2, 3, float("nan")]]}, "finite"),
        ({"bboxs": [[30, 2, 10, 40]]}, "inverted"),
        ({"bboxs": [[0.1, 0.2, 0.3, 0.4]]}, "in pixels"),
        ({"bboxs": [[300, 2, 310, 40]]}, "outside the image"),
        ({"bboxs": [[1, 2, 30, 40]], "width": 100, "height": 200}, "drawn on 100 × 200"),
        ({"conversations": [{"value": "Hm?"}] * 4}, "question and its answer"),
    ],
)
def test_a_bad_row_is_a_problem_on_its_line_and_the_next_is_read(put, image, change, message):
    put("data/cut.png", put("data/a.png").read_bytes()[:50])
    data = put("data/q.jsonl", [ROW, ROW | change, ROW])
    (data.parent / "link.png").symlink_to(image)
    _, problem, last = questions(data)
    assert (problem.file, problem.line, last.id) == ("q.jsonl", 2, "q.jsonl:3")
    assert message in problem.message


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ('image,question,answer\na.png,"Two\nlines",A\na.png,Total?,1,234', 4, "more cells"),
        ('image,question,answer\na.png,"Open,A\na.png,Q,A\n', 2, "quotes from here to line 3"),
        ("image,question,answer\na.png,Q,Café".encode("cp1252"), 2, "UTF-8"),
        ("image,question,answer\n".encode("utf-16"), 1, "UTF-8"),
        ("```json\n" + json.dumps(ROW), 1, "'```json' starts neither JSON"),
        ("a.png,Q,A\n", 1, "`image` and `question`"),
        ("image,question,answer,answer\n", 1, "Two columns"),
        ('{"image": \n' + json.dumps(ROW), 1, "not valid JSON"),
        (f"[\n{json.dumps(ROW)},\n{json.dumps(ROW)[:20]}", 3, "not valid JSON"),
        (json.dumps([ROW, ROW | {"image": "b.png"}], indent=1), 7, "not found"),
        (json.dumps([ROW, ROW | {"image": "b.png"}]), 1, "Row 2: "),
    ],
)
def test_a_fault_in_the_file_is_named_with_its_line(put, content, line, message):
    [problem] = [row for row in questions(put("q", content)) if isinstance(row, Problem)]
    assert problem.line == line
    assert message in problem.message


@pytest.mark.parametrize(
    "written",
    [
        lambda rows: rows,
        json.dumps,
        lambda rows: "image,question,answer,note\n" + f"a.png,Q,A,{rows[0]['note']}\n" * len(rows),
    ],
    ids=["lines", "array", "csv"],
)
def test_memory_does_not_grow_with_the_file(put, written):
    data = put("q", written([ROW | {"note": "x" * 10_000}] * 500))
    list(questions(put("warm", [ROW])))
    tracemalloc.start()
    count = sum(isinstance(row, Question) for row in questions(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 500
    assert peak < data.stat().st_size / 4


def test_the_authors_own_rows_are_read(shared_data, put, tmp_path):
    layout = shared_data / "viscot-layout"
    for file in layout.rglob("*.jsonl"):
        for row in map(json.loads, file.read_text().splitlines()):
            put(row["img_path"], (row["width"], row["height"]))
    found = list(questions(layout, tmp_path))
    assert [row.kind for row in found] == ["question"] * 12 + ["expression"] * 4
    assert all(row.answers and row.text.endswith("?") for row in found[:12])
    rows = list(questions(shared_data / "sroie" / "dev.jsonl"))
    assert (len(rows), checked(rows)) == (128, [])


@pytest.mark.parametrize(
    ("on_disk", "in_row"),
    [
        ("M\xe4rz/\xe9.png", "Ma\u0308rz/e\u0301.png"),
        ("Ma\u0308rz/e\u0301.png", "M\xe4rz/\xe9.png"),
        ("M\xe4rz/e\u0301.png", "M\xe4rz\\\xe9.png"),
        ("Scans/IMG_1.PNG", "scans/img_1.png"),
    ],
)
def test_a_name_is_found_however_its_accents_and_capitals_are_written(put, on_disk, in_row):
    image = put(on_disk)
    [found] = questions(put("q.jsonl", [ROW | {"image": in_row}]))
    assert found.image.samefile(image)


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"question": "Fax?", "answer": ""}, True),
        ({"question": "Fax?", "Ground Truth": " ", "box": None}, True),
        ({"question": "Fax?", "answers": []}, True),
        ({"expression": "the cat", "box": None}, True),
        ({"question": "Fax?", "answer": "", "box": [1, 2, 30, 40]}, False),
        ({"question": "Fax?", "answer": "", "answers": ["12"]}, False),
        ({"question": "Fax?", "answer": 0}, False),
        ({"question": "Fax?"}, "give an empty `answer`"),
        ({"question": "Fax?", "answer": None, "box": None}, "give an empty `answer`"),
        ({"expression": "the cat"}, "give an empty `box`"),
    ],
)
def test_an_empty_label_is_absent_and_a_missing_one_is_a_problem(put, image, fields, outcome):
    warnings = []
    data = put("q.jsonl", [{"image": "a.png"} | fields])
    [row] = questions(data, warn=warnings.append, with_absent=True)
    assert outcome in row.message if isinstance(outcome, str) else row.is_absent is outcome
    assert not warnings


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_tables_empty_answer_cell_is_absent_with_a_warning(put, image, suffix):
    table = [["image", "question", "answer"], ["a.png", "Total?", "9"], ["a.png", "Fax?", ""]]
    data, warnings = put(f"q.{suffix}", "\n".join(map(",".join, table))), []
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for cells in table:
            book.active.append(list(filter(None, cells)))
        book.save(data)
    rows = questions(data, warn=warnings.append, with_absent=True)
    assert [row.is_absent for row in rows] == [False, True]
    assert [(each.code, "line 3" in each.message) for each in warnings] == [("empty_cells", True)]


def test_those_who_learn_from_rows_get_no_absent_ones(put, image):
    warnings = []
    data = put("q.jsonl", [{"image": "a.png", "question": "Fax?", "answer": ""}, ROW])
    assert [row.line for row in questions(data, warn=warnings.append)] == [2]
    assert [warning.code for warning in warnings] == ["absent_rows_left_out"]
