"""A disk that is really full: a small tmpfs, where the tests may mount one."""

import os
import subprocess
from contextlib import suppress

import pytest

from support.jobs import GatedEngine, ended, rows_of, scans, submit, upload, wait_for_items
from support.serving import runtime_with, serving


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    if os.name != "posix" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk takes root on Linux")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def test_a_full_disk_fails_the_job_and_the_upload_and_damages_nothing(disk, root):
    engine = GatedEngine(3)
    with serving(runtime_with(engine, disk / "data", data_root=[root])) as client:
        kept, job_id = upload(client, "kept.txt", b"kept"), submit(client, scans(root, 8))
        wait_for_items(client, job_id, 3)
        fill(disk)
        refusal = client.post("/v1/files", files={"file": ("more.txt", b"more")})
        assert (refusal.status_code, refusal.json()["error"]["code"]) == (507, "disk_full")

        engine.allowed = 100
        job = ended(client, job_id)
        assert (job["status"], job["error"]["code"]) == ("failed", "disk_full")
        assert "disk is full" in job["error"]["message"] and job["progress"]["done"] >= 3
        assert [path.name for path in (disk / "data" / "files").iterdir()] == [kept]
        assert client.get(f"/v1/files/{kept}/content").content == b"kept"

        (disk / "filler").unlink()
        client.post(f"/v1/jobs/{job_id}/resume").raise_for_status()
        assert len(rows_of(client, ended(client, job_id))) == 8


def test_a_job_can_be_deleted_to_make_room_on_a_full_disk(disk, root):
    with serving(runtime_with(GatedEngine(), disk / "data", data_root=[root])) as client:
        job_id = ended(client, submit(client, scans(root, 2)))["id"]
        fill(disk)
        assert client.delete(f"/v1/jobs/{job_id}").json()["deleted"]
        assert client.get("/v1/jobs").json()["data"] == []
