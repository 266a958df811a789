import os

import openai
import pytest

from support.jobs import GatedEngine, upload
from support.pictures import as_url, encoded, noise
from support.serving import runtime_with, serving

MB = 1 << 20


@pytest.fixture
def client(tmp_path):
    with serving(runtime_with(GatedEngine(), tmp_path, max_body_mb=1, max_upload_mb=3)) as client:
        yield client


def test_the_openai_package_uploads_lists_downloads_and_deletes(client):
    with openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="none") as sdk:
        files = sdk.files
        made = [files.create(file=(f"März {n}.csv", b"a,b\n"), purpose="batch") for n in range(3)]
        other = files.create(file=b"\0\1", purpose="vision")
        assert (made[0].filename, made[0].bytes, made[0].purpose) == ("März 0.csv", 4, "batch")
        assert files.retrieve(other.id) == files.wait_for_processing(other.id) == other
        assert list(files.list(limit=1)) == [other, *made[::-1]]
        assert list(files.list(purpose="batch", order="asc", limit=2)) == made
        assert files.content(other.id).content == b"\0\1"
        assert files.delete(other.id).deleted
        for call in (files.retrieve, files.content, files.delete):
            with pytest.raises(openai.NotFoundError):
                call(other.id)


def test_an_upload_is_an_image_string_after_a_restart_too(tmp_path):
    with serving(runtime_with(GatedEngine(), tmp_path)) as client:
        file_id = upload(client, "scan", encoded(noise()))
    with serving(runtime_with(GatedEngine(), tmp_path)) as client:
        by_id, inline = (
            client.post("/v1/answer", json={"image": image, "question": "Total?"}).json()["answer"]
            for image in (file_id, as_url(noise()))
        )
    assert by_id == inline


@pytest.mark.parametrize("image", ["file-" + "0" * 32, "file-abc", "file-/../../jobs.sqlite"])
def test_an_unknown_id_is_a_bad_image(client, image):
    response = client.post("/v1/answer", json={"image": image, "question": "Total?"})
    assert (response.status_code, response.json()["error"]["param"]) == (400, "image")


def test_uploads_have_their_own_limit_and_images_keep_theirs(client):
    large = upload(client, "large.png", bytes(2 * MB))
    assert client.post("/v1/answer", json={"image": large, "question": "Total?"}).status_code == 413
    refusal = client.post("/v1/files", files={"file": ("huge.zip", bytes(4 * MB))})
    assert refusal.status_code == 413 and "3 MB" in refusal.json()["error"]["message"]
    assert len(client.get("/v1/files").json()["data"]) == 1


@pytest.mark.parametrize(
    ("options", "param"),
    [
        ({"files": {"file": ("a.png", b"")}}, "file"),
        ({"data": {"file": "a.png"}}, "file"),
        ({"json": {"file": "a.png"}}, "file"),
        ({"files": {"file": ("a.png", b"x")}, "data": {"purpse": "batch"}}, "purpse"),
    ],
)
def test_a_bad_upload_is_a_400(client, options, param):
    response = client.post("/v1/files", **options)
    assert (response.status_code, response.json()["error"]["param"]) == (400, param)


def test_a_page_that_is_uploaded_comes_back_as_an_attachment(client):
    response = client.get(f"/v1/files/{upload(client, 'a.html', b'<p>Hi</p>')}/content")
    assert response.headers["content-disposition"] == 'attachment; filename="a.html"'


def test_a_page_of_the_list_reads_only_its_own_records(client, tmp_path):
    ids = [upload(client, f"{n}.txt", b"x") for n in range(4)]
    oldest = tmp_path / "files" / ids[0] / "about.json"
    oldest.write_text("unreadable")
    os.utime(oldest, (0, 0))
    page = client.get("/v1/files", params={"limit": 1, "after": ids[3]}).json()
    assert ([file["id"] for file in page["data"]], page["has_more"]) == ([ids[2]], True)
