"""Plain servers that share a real PostgreSQL and a data folder."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from support.jobs import (
    GatedEngine,
    content,
    ended,
    job_of,
    rows_of,
    scans,
    server_process,
    submit,
    upload_scans,
    wait_for_items,
)
from support.postgres import free_port, query, running_postgres
from support.serving import events_of, wait_until
from viscot.models.errors import InputError
from viscot.server.jobs.postgres import open_postgres
from viscot.server.jobs.store import SharedStore
from viscot.server.jobs.tables import JobRow, RecordRow, Table
from viscot.server.settings import load_settings

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as postgres:
        yield postgres


@pytest.fixture
def url(postgres):
    return postgres.new_database()


def test_servers_that_start_at_once_make_the_tables_that_the_code_expects(url, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        engines = list(pool.map(lambda _: open_postgres(url, tmp_path), range(6)))
    with engines[0].connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []
    assert query(url, "SELECT id FROM data_folder") == [((tmp_path / "id").read_text(),)]
    for engine in engines:
        engine.dispose()


def test_a_server_without_the_shared_folder_is_refused(url, tmp_path):
    open_postgres(url, tmp_path / "shared" / "jobs").dispose()
    with pytest.raises(InputError, match="belongs to another data folder"):
        open_postgres(url, tmp_path / "local" / "jobs")


def test_a_database_from_a_newer_release_is_refused(url, tmp_path):
    open_postgres(url, tmp_path).dispose()
    query(url, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match=r"newer viscot-server.*--database-url"):
        open_postgres(url, tmp_path)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgres://me:hunter2@127.0.0.1:{port}/jobs", "can't be opened.*refused"),
        ("postgresql://me:hunter2@127.0.0.1:port/jobs", "can't be read as a URL"),
        ("mysql://me:hunter2@127.0.0.1/jobs", "must look like postgresql://"),
    ],
)
def test_a_bad_address_is_named_without_its_password(tmp_path, address, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        settings = load_settings(database_url=address.format(port=free_port()))
        open_postgres(settings.database_url.get_secret_value(), tmp_path)
    assert "hunter2" not in str(refusal.value)


def test_each_job_is_claimed_by_one_server(server, url, root):
    one, other = GatedEngine(), GatedEngine()
    with server(one, database_url=url) as first, server(other, database_url=url) as second:
        scans(root, 3)
        jobs = [submit(client, root) for client in (first, second) * 3]
        assert [len(rows_of(first, ended(second, job_id))) for job_id in jobs] == [3] * 6
    assert one.answers + other.answers == 18


def test_any_server_follows_cancels_resumes_and_deletes_a_job(server, url, root, tmp_path):
    one, other = GatedEngine(2), GatedEngine()
    with server(one, database_url=url) as first:
        job_id = submit(first, scans(root, 6))
        wait_for_items(first, job_id, 2)
        with server(other, database_url=url) as second:
            assert second.post(f"/v1/jobs/{job_id}/cancel").json()["status"] == "cancelled"
            wait_until(lambda: not one.waiting)
            one.allowed = 100
            second.post(f"/v1/jobs/{job_id}/resume")
            name, job = events_of(second.get(f"/v1/jobs/{job_id}/events"))[-1]
            assert (name, len(rows_of(first, job)), one.answers + other.answers) == ("result", 6, 6)
            assert second.delete(f"/v1/jobs/{job_id}").json()["deleted"]
        assert first.get(f"/v1/jobs/{job_id}").status_code == 404
        assert first.get("/v1/files").json()["data"] == []
    assert not list((tmp_path / "data" / "shared-jobs").glob("job-*"))


def test_a_killed_servers_job_is_taken_over_and_ends_as_an_unbroken_one(server, url, tmp_path):
    process = server_process(tmp_path / "data", STALL_AFTER=5, VISCOT_DATABASE_URL=url)
    with process as (holder, first):
        job_id = submit(first, data := upload_scans(first, 12))
        wait_for_items(first, job_id, 5)
        with server(engine := GatedEngine(), database_url=url) as second:
            whole = ended(second, submit(second, data))
            assert (job_of(second, job_id)["status"], engine.answers) == ("running", 12)
            holder.kill()
            job = ended(second, job_id)
            assert content(second, job, "answers.csv") == content(second, whole, "answers.csv")
    assert engine.answers == 12 + 7


def test_a_job_outlasts_a_restart_of_the_database(server, postgres, url, root):
    with server(engine := GatedEngine(3), database_url=url) as client:
        job_id = submit(client, scans(root, 8))
        wait_for_items(client, job_id, 3)
        postgres.stop()
        try:
            outage = client.get(f"/v1/jobs/{job_id}")
            wait_until(lambda: not engine.waiting)
        finally:
            postgres.start()
        assert (outage.status_code, outage.json()["error"]["code"]) == (503, "database_unavailable")
        engine.allowed = 100
        assert (len(rows_of(client, ended(client, job_id))), engine.answers) == (8, 8)


def test_a_server_that_was_taken_for_dead_can_no_longer_write(url, tmp_path):
    store = SharedStore(url, tmp_path)
    store.add(JobRow(id="job-1", kind="answer", request={}, foreground=False))
    store.change("job-1", ["queued"], status="running", holder="new")
    for holder in ("old", "new"):
        store.held_by(holder).save(RecordRow(job_id="job-1", key="k", position=0, body=holder), 0)
    assert not store.held_by("old").end("job-1", ["running"], "failed")
    assert (list(store.records("job-1")), store.get("job-1").done) == (["new"], 1)
    store.close()


def test_what_postgres_cannot_hold_is_no_server_error(server, url, root, tmp_path):
    with server(database_url=url) as client:
        for method, path in [("GET", ""), ("DELETE", ""), ("POST", "/cancel"), ("POST", "/resume")]:
            assert client.request(method, f"/v1/jobs/a%00b{path}").status_code == 404
        job = ended(client, submit(client, scans(root, 1), questions=["Total\0 ¥?"]))
        assert rows_of(client, job)[0]["question"] == "Total\0 ¥?"
    store = SharedStore(url, tmp_path / "data" / "shared-jobs")
    store.change(job["id"], ["succeeded"], result={"loss": float("nan")})
    assert store.get(job["id"]).result == {"loss": None}
    store.close()
