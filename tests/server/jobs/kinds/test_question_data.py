"""What holds for the question files of every kind that reads them."""

import io

import pytest
from openpyxl import Workbook
from PIL import Image

from support.jobs import upload, zipped
from support.labelled import finished, lines_of, marked, receipts, warnings_of, write_rows
from support.observant import SHARP, ObservantEngine, marked_questions
from support.pictures import encoded
from viscot.pipelines.evaluation import summary


@pytest.fixture
def engine():
    return ObservantEngine(sharp=[SHARP])


@pytest.mark.parametrize("kind", ["benchmark", "calibrate"])
def test_a_row_with_a_box_that_names_no_page_of_many_is_told(client, root, kind):
    (root / "data").mkdir()
    marked_questions(root / "data" / "q.jsonl", 4)
    page = Image.new("RGB", (99, 99))
    page.save(root / "data" / "b.pdf", save_all=True, append_images=[page])
    row = {"image": "b.pdf", "question": "Q", "answer": "A", "box": [5, 5, 50, 50]}
    write_rows(root / "data" / "r.jsonl", [row])
    fields = {"locators": ["none"]} if kind == "benchmark" else {}
    assert "no_page_named" in warnings_of(finished(client, kind, root / "data", **fields))


@pytest.mark.parametrize("name", ["questions.xlsx", "questions"])
def test_a_workbook_may_be_uploaded_with_or_without_its_suffix(client, name):
    book, saved = Workbook(), io.BytesIO()
    book.active.append(["image", "question", "answer"])
    book.active.append(["a.png", "Total?", 9])
    book.save(saved)
    images = upload(client, "images.zip", zipped({"a.png": encoded(Image.new("RGB", (99, 99)))}))
    data = upload(client, name, saved.getvalue())
    job = finished(client, "benchmark", data, image_root=images, locators=["none"])
    assert [line["answers"] for line in lines_of(client, job, "questions.jsonl")] == [["9"]]


def test_an_interval_resamples_copies_of_an_image_as_one(client, root, monkeypatch):
    clusters = []
    monkeypatch.setattr(summary, "bootstrap", lambda _, images, seed: clusters.append(set(images)))
    data = receipts(root / "q.jsonl", images=3, each=1)
    for number in range(3):
        marked(root / f"{number}.png")
    finished(client, "benchmark", data, locators=["none", "given"])
    assert clusters and all(len(each) == 1 for each in clusters)
