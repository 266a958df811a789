import os
from contextlib import nullcontext

import pytest

from support.jobs import ended, post_job, rows_of, scans, submit, upload, upload_scans, zipped
from support.pictures import encoded, noise
from support.serving import runtime_with, wait_until
from viscot.models.errors import InputError
from viscot.server.jobs.workspace import Workspace
from viscot.server.schemas.jobs import DatasetRequest
from viscot.server.service.resources import Resources
from viscot.server.settings import load_settings
from viscot.server.settings.mode import COMMAND, RELAY, SERVER

PNG = encoded(noise(64, 48))


def test_data_under_a_root_is_named_from_it_or_in_full(client, root):
    scans(root / "may", 2)
    (root / "June.ZIP").write_bytes(zipped({"a.png": PNG}))
    for data, files in [("may", 2), (root / "may", 2), ("may/scan1.png", 1), ("June.ZIP", 1)]:
        assert ended(client, submit(client, data))["result"]["files"] == files


def test_a_path_outside_the_roots_is_refused_alike_whether_or_not_it_exists(client, root, tmp_path):
    private = scans(tmp_path / "root-private", 1)
    (root / "link").symlink_to(private)
    for data in (private, tmp_path / "absent", "../root-private", "link", "a\0b", "x" * 999):
        response = post_job(client, data)
        error = response.json()["error"]
        assert (response.status_code, error["param"]) == (400, "data")
        assert "--data-root" in error["message"]
    assert "leads outside" in post_job(client, root).json()["error"]["message"]
    assert client.get("/v1/jobs").json()["data"] == []
    assert not list((tmp_path / "data" / "jobs").iterdir())


def test_a_root_that_is_withdrawn_is_closed_to_waiting_jobs_too(server, engine, root):
    engine.allowed = 0
    with server() as client:
        job_id = submit(client, scans(root, 1))
    with server(data_root=[]) as client:
        assert ended(client, job_id)["error"]["code"] == "bad_path"


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        (zipped({"a.png": PNG})[:-30], 400, "damaged"),
        (zipped({"../a.png": PNG}), 400, "outside"),
        (zipped({"notes.txt": "hello"}), 400, "no images"),
        (zipped({"a.png": bytes(2 << 20)}), 413, "the limit is"),
    ],
    ids=["cut short", "strays", "no images", "too large"],
)
def test_a_bad_zip_is_refused_at_submission(server, content, status, words):
    with server(max_unpacked_mb=1) as client:
        response = post_job(client, upload(client, "scans.zip", content))
    assert response.status_code == status and words in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("name", "content", "listed"),
    [
        ("upload", zipped({"a.png": PNG}), "a.png"),
        ("../../März.png", PNG, "März.png"),
        ("..", PNG, "_"),
        ("é" * 300 + ".png", PNG, "é" * 98 + ".png"),
    ],
    ids=["nameless zip", "with folders", "dots", "long"],
)
def test_an_upload_of_any_name_can_be_used(client, name, content, listed):
    [row] = rows_of(client, ended(client, submit(client, upload(client, name, content))))
    assert (row["file"], row["error"]) == (listed, None)


def test_a_job_that_succeeded_keeps_no_copy_of_its_data(server, tmp_path):
    with server() as client:
        first = ended(client, submit(client, upload_scans(client, 2)))
        ended(client, submit(client, upload_scans(client, 1)))
    assert not (tmp_path / "data" / "jobs" / first["id"]).exists()


def test_an_image_root_is_an_upload_a_folder_in_the_data_or_one_under_a_root(
    engine, root, tmp_path
):
    runtime = runtime_with(engine, tmp_path / "data", data_root=[root])
    scans(root / "shared", 1)

    def stored(name, content):
        (tmp_path / name).write_bytes(content)
        with (tmp_path / name).open("rb") as file:
            return runtime.resources.files.add(file, name, "user_data").id

    def places(data, image_root):
        request = DatasetRequest(kind="benchmark", data=data, image_root=image_root)
        workspace = Workspace(runtime.resources, f"job-{os.urandom(4).hex()}")
        workspace.create(request)
        return workspace.places(request)

    lone = stored("q.csv", b"image,question\nscan1.png,Total?\n")
    whole = stored("all.zip", zipped({"set/q.csv": "", "set/pictures/scan1.png": PNG}))
    pictures = stored("pictures.zip", zipped({"scan1.png": PNG}))
    for pair in [(lone, pictures), (lone, "shared"), (whole, "set/pictures"), (whole, "pictures")]:
        assert (places(*pair)[1] / "scan1.png").is_file()
    assert places(lone, None)[0].name == "q.csv"
    for image_root in ("..", str(tmp_path), lone):
        with pytest.raises(InputError) as refusal:
            places(whole, image_root)
        assert refusal.value.param == "image_root"


def test_data_roots_come_from_a_variable_as_in_path_and_must_exist(tmp_path, root, monkeypatch):
    monkeypatch.setenv("VISCOT_DATA_ROOT", f"{root}{os.pathsep}{tmp_path}")
    assert load_settings().data_root == (root, tmp_path)
    with pytest.raises(InputError, match="there is no folder"):
        load_settings(data_root=[tmp_path / "absent"])


@pytest.mark.parametrize("resumed", [True, False])
def test_what_a_kill_left_half_unpacked_is_removed(server, engine, tmp_path, resumed):
    engine.allowed = 0
    with server() as client:
        job_id = submit(client, upload_scans(client, 2))
        client.post(f"/v1/jobs/{job_id}/cancel")
        [unpacked] = (tmp_path / "data" / "jobs" / job_id).glob("data-*")
        partial = unpacked.rename(unpacked.with_name("tmpk1ll3d"))
        if resumed:
            client.post(f"/v1/jobs/{job_id}/resume")
            wait_until(unpacked.exists)
            assert not partial.exists()
    with server():
        assert not partial.exists()


@pytest.mark.parametrize(("mode", "is_read"), [(SERVER, False), (RELAY, False), (COMMAND, True)])
def test_only_a_command_is_trusted_with_any_path(tmp_path, mode, is_read):
    resources = Resources.of(load_settings(data_dir=tmp_path / "data"), mode)
    request = DatasetRequest(kind="benchmark", data=str(scans(tmp_path / "private", 1)))
    with nullcontext() if is_read else pytest.raises(InputError, match="--data-root"):
        assert Workspace(resources, "job-1").places(request)[0].name == "private"
