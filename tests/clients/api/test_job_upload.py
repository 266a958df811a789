import zipfile

import pytest

from support.jobs import scans
from viscot.clients.api.job_upload import needed, packed, reader_for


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

    def held(place, files):
        with packed(place, files) as path:
            if path == place:
                return path.name
            with zipfile.ZipFile(path) as archive:
                return archive.namelist()

    wanted = needed(places, reader_for("benchmark"))
    assert {name: held(places[name], files) for name, files in wanted.items() if files} == expected
