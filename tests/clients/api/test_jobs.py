from pathlib import Path

import pytest

from support.jobs import scans, zipped
from support.pictures import encoded, noise
from viscot.clients import (
    BadRequest,
    InputError,
    JobCancelled,
    JobFailed,
    Metric,
    NoReply,
    NotFound,
    TimedOut,
    WarningBody,
)
from viscot.models.errors import EngineUnavailable

ASKED = {"questions": ["Total?"]}


@pytest.fixture
def job(client, engine, tmp_path):
    """One that never ends."""
    engine.delay = 1000
    job = client.jobs.submit("answer", scans(tmp_path / "scans", 1), **ASKED)
    yield job
    if job.id in [each.id for each in client.jobs.list()]:
        job.delete()


def test_data_in_any_form_is_sent_and_no_upload_is_left_behind(client, tmp_path):
    folder = scans(scans(tmp_path / "scans", 1) / "März", 1).parent
    archive = zipped({"a.png": encoded(noise()), "b.png": encoded(noise())})
    kept = client.files.upload(folder)
    for data in (folder, str(folder), archive, kept, kept.id):
        assert client.jobs.submit("answer", data, **ASKED).wait(progress=False).result["rows"] == 2
    with pytest.raises(BadRequest, match="questions"):
        client.jobs.submit("answer", folder)
    assert client.files.list(purpose="user_data") == [kept]


def test_a_lone_question_file_takes_its_images_along(client, tmp_path):
    scans(tmp_path / "pictures", 2)
    (data := tmp_path / "set/q.csv").parent.mkdir()
    data.write_text("image,question,answer\nscan2.png,Total?,RM 9.00\n")
    job = client.jobs.submit("benchmark", data, image_root=tmp_path / "pictures", locators=["none"])
    assert job.wait(progress=False).result["arms"]["none"]["anls"] == 1


def test_data_that_is_missing_or_empty_makes_no_job(client, server, tmp_path):
    with pytest.raises(FileNotFoundError):
        client.jobs.submit("answer", Path("absent"), **ASKED)
    with pytest.raises(InputError, match="no files in"):
        client.jobs.submit("answer", tmp_path, **ASKED)
    assert server.seen == []
    with pytest.raises(BadRequest, match="absent"):
        client.jobs.submit("answer", "absent", **ASKED)


@pytest.mark.parametrize("instead", [503, None], ids=["503", "cut"])
def test_a_submission_whose_reply_was_lost_makes_one_job(client, server, pauses, tmp_path, instead):
    before = len(client.jobs.list())
    server.loses_the_reply("POST /v1/jobs$", instead)
    job = client.jobs.submit("answer", scans(tmp_path / "scans", 1), **ASKED).wait(progress=False)
    assert server.seen.count("POST /v1/jobs") == 2
    assert [each.id for each in client.jobs.list()[: -before or None]] == [job.id]


def test_a_failed_job_raises_its_cause_and_can_be_resumed(client, engine, tmp_path, capsys):
    def dead(call):
        raise EngineUnavailable("The engine has died.")

    working, engine.script = engine.script, dead
    job = client.jobs.submit("answer", scans(tmp_path / "scans", 2), **ASKED)
    with pytest.raises(JobFailed, match="has died"):
        job.wait(progress=False)
    assert (job.status, capsys.readouterr()) == ("failed", ("", ""))
    with pytest.raises(InputError, match="status is failed"):
        job.read("answers.csv")
    engine.script = working
    assert job.resume().wait().error is None
    assert "2/2" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"it has answers\."):
        job.read("answers.xlsx")


def test_a_wait_that_times_out_leaves_the_job_running(job):
    with pytest.raises(TimedOut, match="It goes on"):
        job.wait(timeout=0.3)
    assert job.refresh().status in ("queued", "running")
    with pytest.raises(JobCancelled):
        job.cancel().wait(timeout=30)


def test_a_job_that_is_deleted_meanwhile_has_not_failed(job, server):
    job.delete()
    gone = {"message": "No job.", "type": "not_found_error", "param": None, "code": None}
    server.streams("events", ("error", {"error": gone}))
    with pytest.raises(NotFound):
        job.wait()


def test_following_outlasts_a_cut_line_and_a_restart_without_repeats(job, server, pauses):
    warning = "warning", {"code": "slow", "message": "Slow."}
    first, second = (("metric", {"step": n, "total_steps": 2, "stage": "a"}) for n in (1, 2))
    stopping = {"message": "", "type": "server_error", "param": None, "code": "server_stopping"}
    server.streams("events", warning)
    server.streams("events", warning, first, ("error", {"error": stopping}))
    server.replies("events", 502, "Bad gateway")
    server.streams("events", warning, first, second, ("result", job.body))
    assert [type(event) for event in job.events()] == [WarningBody, Metric, Metric]

    for _ in range(6):
        server.streams("events")
    with pytest.raises(NoReply, match="broke off"):
        job.wait()


def test_the_bar_shows_the_latest_loss(job, server, capsys):
    metric = {"step": 1, "total_steps": 9, "stage": "a"}
    server.streams(
        "events",
        ("progress", {"stage": "working", "done": 3, "total": 9, "seconds_left": 61}),
        ("metric", metric | {"loss": 0.4321}),
        ("metric", metric | {"held_out": {"iou": 0.5}}),
        ("result", job.body | {"status": "succeeded"}),
    )
    job.wait()
    assert "3/9, 0:01:01 left loss 0.4321" in capsys.readouterr().err
