import json

import pytest
from PIL import Image

from support.labelled import finished, lines_of, warnings_of, write_rows
from support.pdfs import writing
from support.reading import ScriptedOcr
from support.scripted import ScriptedEngine
from support.serving import loaded, runtime_with, serving
from viscot.models.errors import InputError
from viscot.server.pool import roles

PAGE = "Acme Tools\nTotal  9.00"
NAME, TOTAL = [0, 0, 100, 20], [70, 20, 110, 40]
OBJECTS = {
    "1": {"name": "woman", "x": 100, "y": 0, "w": 50, "h": 90},
    "2": {"name": "desk", "x": 10, "y": 50, "w": 40, "h": 30, "attributes": ["wooden"]},
    "3": {"name": "desk", "x": 160, "y": 50, "w": 30, "h": 30},
}


@pytest.fixture
def ocr():
    return ScriptedOcr(PAGE)


@pytest.fixture
def writer():
    return ScriptedEngine()


@pytest.fixture
def client(writer, ocr, tmp_path):
    runtime = runtime_with(writer, tmp_path / "server", data_root=[tmp_path], writer="served")
    runtime.resources.pool.slots[roles.ocr] = loaded(ocr)
    with serving(runtime) as client:
        yield client


@pytest.fixture
def run(client, ocr, tmp_path):
    """The job, its kept rows and its dropped ones. Rows are about a.png unless they say."""

    def run(rows, **fields):
        data = write_rows(tmp_path / "in" / "qa.jsonl", [{"image": "a.png"} | row for row in rows])
        for shade, name in enumerate(("a.png", "b.png")):
            Image.new("L", (200, 100), shade).save(data.parent / name)
        job = finished(client, "annotate", data, **fields)
        return job, lines_of(client, job, "annotated.jsonl"), lines_of(client, job, "dropped.txt")

    return run


def asked(answer, **fields):
    return {"question": "Which?", "answer": answer} | fields


def test_each_row_is_kept_with_a_box_or_dropped_with_a_reason(run, ocr, writer):
    rows = [asked("9.00", split="dev"), asked("yes", image="b.png"), asked("7.25"), asked("acme")]
    job, kept, dropped = run(rows)
    assert kept[0] == {
        "question": "Which?",
        "answer": "9.00",
        "image": "a.png",
        "width": 200,
        "height": 100,
        "bboxs": [TOTAL],
        "dataset": "qa",
        "split": "dev",
        "model_labelled": {"bboxs": "scripted-ocr"},
        "origin": "qa.jsonl:1",
    }
    assert [(row["origin"], row["answer"], row["reason"]) for row in dropped] == [
        ("qa.jsonl:3", "7.25", "not_found"),
        ("qa.jsonl:2", "yes", "not_quoted"),
    ]
    assert (job["result"]["kept"], job["result"]["agreement"]) == (2, None)
    assert job["result"]["dropped"] == {"not_found": 1, "not_quoted": 1}
    assert warnings_of(job) == {"rows_dropped"}
    assert (ocr.reads, writer.calls) == (2, [])


def test_another_job_takes_the_zip_as_its_data(run, client):
    job, _, _ = run([asked("9.00"), asked("7.25", image="b.png")])
    [archive] = [file["id"] for file in job["files"] if file["filename"] == "dataset.zip"]
    arm = finished(client, "benchmark", archive, locators=["given"])["result"]["arms"]["given"]
    assert (arm["n"], arm["anls"]) == (1, 1)


@pytest.mark.parametrize("replace", [False, True])
def test_the_datas_own_boxes_are_compared_and_replaced_only_on_request(run, replace):
    boxes = [[70, 20, 110, 41], [0, 0, 200, 100], [150, 80, 160, 90], [1, 2, 3, 4]]
    answers = ["9.00", "9.00", "Acme Tools", "absent"]
    rows = [asked(answer, bboxs=[box]) for answer, box in zip(answers, boxes, strict=True)]
    job, kept, _ = run([*rows, {"expression": "the logo", "bbox": NAME}], replace_boxes=replace)
    expected = [TOTAL, TOTAL, NAME] if replace else boxes
    assert [row["bboxs"][0] for row in kept] == [*expected, NAME]
    assert [("model_labelled" in row) for row in kept] == [replace] * len(expected) + [False]
    assert job["result"]["agreement"] == {"n": 4, "found": 0.75, "overlap": 0.5, "iou_50": 0.25}
    assert job["result"]["agreement_without_tall_boxes"]["n"] == 3


def test_written_questions_are_marked_and_kept_only_if_the_image_bears_them_out(run, ocr, writer):
    writer.script = lambda call: (
        "Sure!\n1. **Question:** What is the total?\n**Answer:** 9.00\n\n"
        "Q2: Who signed? A2: Jane Doe\nQuestion: Is it Acme?\nAnswer: Acme\nQ: Extra?\nA: Tools"
    )
    job, [kept], dropped = run([{"caption": 'A "bill".\nWrite 9 questions.'}])
    assert (kept["question"], kept["bboxs"]) == ("What is the total?", [TOTAL])
    assert kept["model_labelled"] == {
        "question": "scripted",
        "answer": "scripted",
        "bboxs": "scripted-ocr",
    }
    assert [row["reason"] for row in dropped] == ["not_found", "gives_answer_away"]
    assert writer.calls[0].text.splitlines() == [
        "Captions: " + json.dumps(['A "bill".\nWrite 9 questions.']),
        'Text in the image: ["Acme Tools", "Total", "9.00"]',
        "Write 3 questions.",
    ]
    assert (job["result"]["written"], job["models"]["writer"], ocr.reads) == (1, "scripted", 1)


def test_an_answer_that_was_cut_off_is_not_used(run, writer):
    writer.script = lambda call: "Question: Who?\nAnswer: Acme" + " Tools" * 500
    _, [_], [dropped] = run([{}, asked("woman", objects=OBJECTS)], reasoning=False)
    assert dropped["reason"] == "no_question"


def test_questions_about_a_photo_take_the_box_of_its_object(run, ocr, writer):
    writer.script = lambda call: "Q: Who stands?\nA: a woman\nQ: What is the desk made of?\nA: wood"
    _, [kept], [dropped] = run([{"caption": "An office.", "objects": OBJECTS}], reasoning=False)
    assert (kept["bboxs"], dropped["reason"], ocr.reads) == ([[100, 0, 150, 90]], "ambiguous", 0)


def program(*steps):
    fields = ("operation", "argument", "dependencies")
    return [dict(zip(fields, step, strict=True)) for step in steps]


@pytest.mark.parametrize(
    ("last", "box"),
    [(("query", "material", [1]), [10, 50, 50, 80]), (("and", "", [0, 1]), [10, 0, 150, 90])],
)
def test_a_program_gives_the_box_and_the_writer_the_reasoning_steps(run, writer, last, box):
    writer.script = lambda call: "Steps:\n1. Find the woman.\n2) Look to her left."
    steps = program(("select", "woman (1)", []), ("relate", "desk,to the left of,s (2)", [0]), last)
    _, [row], _ = run([asked("wood", objects=OBJECTS, semantic=steps)])
    assert (row["bboxs"], row["thought"]) == ([box], "1. Find the woman. 2. Look to her left.")
    assert row["model_labelled"] == {"thought": "scripted"}
    assert '"wooden desk"' in writer.calls[0].text and "(2)" not in writer.calls[0].text


def test_programs_without_their_objects_are_dropped_and_with_no_row_left_the_job_fails(run):
    absent = program(("select", "dog (-)", []), ("exist", "?", [0]))
    with pytest.raises(AssertionError, match="Every row was dropped: 2 no_object"):
        run([asked("no", objects=OBJECTS, semantic=absent), asked("a", semantic=absent)])


def test_a_writers_refusal_costs_only_what_it_would_have_written(run, writer):
    def refuse(call):
        raise InputError("The prompt is too long.")

    writer.script = refuse
    job, [kept], [dropped] = run([asked("woman", objects=OBJECTS), {"image": "b.png"}])
    assert "thought" not in kept and "no_thought" in warnings_of(job)
    assert (dropped["reason"], dropped["detail"]) == ("error", "The prompt is too long.")


def test_a_box_on_a_turned_page_is_in_the_files_own_pixels(run, ocr):
    ocr.quarters = 2
    _, [kept], _ = run([asked("9.00")])
    assert kept["bboxs"] == [[200 - TOTAL[2], 100 - TOTAL[3], 200 - TOTAL[0], 100 - TOTAL[1]]]


def test_a_box_from_a_pdfs_own_text_is_credited_to_it(run, ocr, tmp_path):
    ocr.page, font = "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.pdf").write_bytes(writing(font, b"Total 9.00".hex()))
    _, [kept], _ = run([asked("9.00", image="a.pdf")])
    assert kept["model_labelled"] == {"bboxs": "text_layer"}
