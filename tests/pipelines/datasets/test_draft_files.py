import json

import pytest
from PIL import Image

from viscot.pipelines.datasets import Operation, Problem, Thing, drafts

CUP = {"name": "cup", "x": 10, "y": 20, "w": 30, "h": 40.5, "attributes": ["red"]}
SEMANTIC = [{"operation": "select", "argument": "cup (7)", "dependencies": []}]


@pytest.mark.parametrize("indent", [None, 2])
def test_gqas_questions_are_joined_with_their_scene_graphs(put, tmp_path, indent):
    question = {"semantic": SEMANTIC, "question": "Colour?", "imageId": "n5", "answer": "red"}
    cup = CUP | {"relations": [{"name": "on", "object": "8"}]}
    graphs = {"n4": {"objects": {}}, "n5": {"width": 100, "height": 50, "objects": {"7": cup}}}
    put("questions.json", json.dumps({"01": question, "02": question}, indent=indent))
    put("sceneGraphs.json", json.dumps(graphs, indent=indent))
    put("images/n5.jpg")
    first, second = drafts(tmp_path)
    assert (first.text, first.answers, first.source) == ("Colour?", ("red",), "gqa")
    assert first.scene == (Thing("7", "cup", (20, 40, 80, 121), ("red",), (("on", "8"),)),)
    assert first.program == (Operation("select", "cup (7)"),)
    assert second.id != first.id


def test_a_row_may_hold_its_own_objects(put):
    put("a.png")
    [draft] = drafts(put("rows.jsonl", [{"objects": [CUP], "image": "a.png"}]))
    assert (draft.text, draft.scene[0].box) == ("", (10, 20, 40, 60.5))


@pytest.mark.parametrize(
    ("content", "captions"),
    [
        ("My photos\n\nCaption;File\n[sic] A sign;a.png\n", ("[sic] A sign",)),
        ("image,captions\na.png,\"['One', 'Two']\"\n", ("One", "Two")),
        ([{"image": "a.png", "captions": ["One", "Two"]}], ("One", "Two")),
        ([{"image": "a.png"}], ()),
    ],
)
def test_a_row_without_a_question_brings_its_captions(put, content, captions):
    put("a.png")
    [draft] = drafts(put("rows.csv", content))
    assert (draft.text, draft.captions, draft.size) == ("", captions, (200, 100))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"query": "Total?", "reply": "9"}, "`question` is missing"),
        ({"caption": "A bill", "answer": "9"}, "`question` is missing"),
        ({"objects": [{"name": "cup"}]}, "`objects.0.x` is missing"),
        ({"objects": [CUP], "width": 50, "height": 100}, "drawn on 50 × 100"),
    ],
)
def test_a_row_that_is_not_understood_is_a_problem(put, fields, message):
    put("a.png")
    [row] = drafts(put("rows.jsonl", [{"image": "a.png"} | fields]))
    assert message in row.message


def test_a_folder_without_data_files_gives_each_page(put, tmp_path):
    put("a.png"), put("notes.txt", "no data"), put("c.docx", "no image")
    pages = [Image.new("L", (30, 20)), Image.new("L", (50, 40))]
    pages[0].save(tmp_path / "b.tif", save_all=True, append_images=pages[1:])
    *found, broken = drafts(tmp_path)
    assert [(draft.file, draft.page, draft.size) for draft in found] == [
        ("a.png", None, (200, 100)),
        ("b.tif", 1, (30, 20)),
        ("b.tif", 2, (50, 40)),
    ]
    assert isinstance(broken, Problem) and broken.file == "c.docx"
