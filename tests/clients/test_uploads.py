import io
import zipfile

import pytest

from support.jobs import GatedEngine, scans
from support.serving import runtime_with, serving
from viscot.clients.connection import Connection
from viscot.clients.uploads import sent
from viscot.pipelines.datasets import questions


@pytest.mark.parametrize(
    ("image_root", "expected"),
    [
        (None, {"data": ["q.csv", "images/scan2.png"]}),
        ("pictures", {"data": "q.csv", "image_root": ["scan2.png"]}),
        ("empty", {"data": ["q.csv", "images/scan2.png"]}),
    ],
)
def test_a_lone_question_file_takes_only_the_images_that_it_names(tmp_path, image_root, expected):
    scans(tmp_path / "set/images", 3), scans(tmp_path / "pictures", 3), scans(tmp_path / "empty", 0)
    (data := tmp_path / "set/q.csv").write_text("image,question,answer\nscan2.png,Total?,9\n")
    places = {"data": data} | ({"image_root": tmp_path / image_root} if image_root else {})

    def held(file_id):
        if not (name := client.get(f"/v1/files/{file_id}").json()["filename"]).endswith(".zip"):
            return name
        content = client.get(f"/v1/files/{file_id}/content").content
        return zipfile.ZipFile(io.BytesIO(content)).namelist()

    with serving(runtime_with(GatedEngine(), tmp_path / "server")) as client:
        with sent(Connection(client), places, questions, in_place=False) as names:
            assert {field: held(file_id) for field, file_id in names.items()} == expected
        assert client.get("/v1/files").json()["data"] == []
