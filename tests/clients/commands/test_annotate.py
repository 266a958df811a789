import pytest
from click.testing import CliRunner
from PIL import Image

from support.labelled import write_rows
from support.reading import ScriptedOcr
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.clients.cli import main
from viscot.pipelines.datasets import questions

ROW = {"question": "Total?", "answer": "9.00", "answers": ["9", "9.00", "9"]}


@pytest.fixture(autouse=True)
def _here(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("viscot.server.pool.roles.PaddleOcr", lambda: ScriptedOcr("Total  9.00"))


def annotate(*arguments):
    return CliRunner().invoke(main, ["annotate", *map(str, arguments)], catch_exceptions=False)


def blank(path, width=200):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (width, 100)).save(path)


@pytest.mark.parametrize("remote", [False, True])
def test_the_folder_that_it_writes_is_data_as_it_stands(tmp_path, remote):
    blank(tmp_path / "scans" / "a.png")
    rows = [ROW | {"image": "a.png"}, {"image": "a.png", "question": "Who?", "answer": "Ann"}]
    data = write_rows(tmp_path / "labels" / "qa.jsonl", rows)
    with serving(runtime_with(ScriptedEngine(), tmp_path / "server", "Total  9.00")) as client:
        result = annotate(data, "--image-root", "scans", *["--url", client.base_url] * remote)
    assert "Kept: 1 " in result.stdout and "Dropped, not_found: 1" in result.stdout
    out = tmp_path / "qa-annotated"
    assert {path.name for path in out.iterdir()} == {"a.png", "annotated.jsonl", "dropped.txt"}
    [question] = questions(out)
    assert (question.box, question.answers) == ((70, 0, 110, 20), ("9.00", "9", "9"))


def test_images_whose_names_would_clash_or_hide_stay_apart(tmp_path):
    widths = {"data/a.png": 200, "scans/A.png": 300, "scans/.b.png": 400}
    for name, width in widths.items():
        blank(tmp_path / name, width)
    rows = [ROW | {"image": name.partition("/")[2]} for name in widths]
    annotate(write_rows(tmp_path / "data" / "qa.jsonl", rows), "--image-root", "scans")
    images = [question.image for question in questions(tmp_path / "qa-annotated")]
    assert [Image.open(image).width for image in images] == [200, 300, 400]
    assert len({image.name.lower() for image in images}) == 3


def test_without_copies_the_rows_find_their_images_under_the_root(tmp_path):
    blank(tmp_path / "data" / "images" / "a.png")
    data = write_rows(tmp_path / "data" / "qa.jsonl", [ROW | {"image": "a.png"}])
    annotate(data, "--no-copy-images", "--out", "out")
    [question] = questions(tmp_path / "out", data.parent)
    assert question.image == tmp_path / "data" / "images" / "a.png"


def test_a_folder_that_holds_files_is_not_written_into(tmp_path):
    data = write_rows(tmp_path / "data" / "qa.jsonl", [])
    result = annotate(data, "--out", "data")
    assert result.exit_code == 2 and "is not empty" in result.stderr


def test_the_new_rows_are_kept_out_of_the_folder_that_is_read(tmp_path):
    write_rows(tmp_path / "data" / "qa.jsonl", [])
    result = annotate("data", "--out", "data/new")
    assert result.exit_code == 2 and "a later run would read" in result.stderr
