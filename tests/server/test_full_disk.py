import errno
import os

import pytest

from support.jobs import GatedEngine, ended, rows_of, submit, upload, upload_scans
from support.serving import runtime_with, serving


def no_space(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(
    "write", ["tempfile.SpooledTemporaryFile.rollover", "shutil.copyfileobj", "os.fsync"]
)
def test_an_upload_fails_clearly_and_leaves_earlier_ones_alone(tmp_path, monkeypatch, write):
    with serving(runtime_with(GatedEngine(), tmp_path)) as client:
        earlier = upload(client, "earlier.txt", b"kept")
        monkeypatch.setattr(write, no_space)
        response = client.post("/v1/files", files={"file": bytes(2 << 20)})
        assert (response.status_code, response.json()["error"]["code"]) == (507, "disk_full")
        assert client.get(f"/v1/files/{earlier}/content").content == b"kept"
    assert [path.name for path in (tmp_path / "files").iterdir()] == [earlier]


def test_a_job_fails_with_the_cause_and_resumes_without_redoing_its_items(tmp_path, monkeypatch):
    with serving(runtime_with(engine := GatedEngine(), tmp_path)) as client:
        data = upload_scans(client, 3)
        with monkeypatch.context() as full:
            full.setattr("viscot.server.storage.files.Files._store", no_space)
            job = ended(client, submit(client, data))
        assert (job["status"], job["files"]) == ("failed", [])
        assert "space" in job["error"]["message"]
        client.post(f"/v1/jobs/{job['id']}/resume")
        assert (len(rows_of(client, ended(client, job["id"]))), engine.answers) == (3, 3)
