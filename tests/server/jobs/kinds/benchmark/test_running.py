"""What a benchmark job takes, refuses and records, and how it times and resumes."""

from collections import defaultdict

import pytest

from support.jobs import GatedEngine, content, ended, upload, wait_for_items, zipped
from support.labelled import (
    MARK,
    finished,
    lines_of,
    marked,
    post,
    short_sighted,
    warnings_of,
    write_rows,
)
from support.pictures import encoded, noise
from support.scripted import ScriptedEngine
from viscot.models.errors import EngineError, EngineUnavailable


def test_the_run_records_its_model_seed_options_and_prompts(server, data):
    engine = ScriptedEngine(short_sighted)
    engine.revision = "abc123"
    with server(engine) as client:
        arms = {"wide": {"sampler": {"min_size": 500}, "ground": False}}
        setup = finished(client, "benchmark", data, arms=arms, seed=7, limit=1)["result"]["setup"]
    wide = setup["arms"]["wide"]
    assert (setup["model"], setup["seed"]) == ({"name": "scripted", "revision": "abc123"}, 7)
    assert (wide["options"], wide["locator"], wide["least_crop"]) == (arms["wide"], "generate", 500)
    assert wide["prompts"]["box"].format(question="total 0?") == engine.calls[-2].text
    assert (
        wide["prompts"]["answer"]
        .format(question="Total 0?", box="")
        .endswith(engine.calls[-1].text)
    )


def test_no_arm_or_run_shares_a_cache_and_warm_up_has_its_own(server, data):
    engine, salts = ScriptedEngine(short_sighted), defaultdict(list)
    with server(engine) as client:
        for _ in range(2):
            job = finished(client, "benchmark", data, locators=["none", "generate"])
        images = [line["image"] for line in lines_of(client, job, "questions.jsonl")]
    for call in engine.calls:
        salts[call.decoding.cache_salt].append(call)
    assert [len(calls) for calls in salts.values()] == [3, 6, 12] * 2
    assert images == ["0.png", "0.png", "1.png", "1.png", "2.png", "2.png"]


def test_questions_are_timed_one_at_a_time(server, data):
    overlap = []
    engine = ScriptedEngine(lambda call: overlap.append(engine.running) or "9.00", delay=0.002)
    with server(engine) as client:
        finished(client, "benchmark", data, locators=["none", "center"])
    assert set(overlap) == {1}


def test_untimed_arms_share_the_cache_and_get_the_same_scores_without_seconds(server, data):
    with server(engine := ScriptedEngine(short_sighted)) as client:
        untimed = finished(client, "benchmark", data, timed=False)
        assert {call.decoding.cache_salt for call in engine.calls} == {None}
        assert b"It takes" not in content(client, untimed, "report.html")
        timed = finished(client, "benchmark", data)
    assert untimed["result"]["arms"] == {
        name: arm | {"seconds_per_question": None} for name, arm in timed["result"]["arms"].items()
    }


def test_random_boxes_differ_by_question_and_repeat_with_the_seed(server, data):
    def boxes(seed):
        job = finished(client, "benchmark", data, locators=["random"], seed=seed)
        return [tuple(x["arms"]["random"]["box"]) for x in lines_of(client, job, "questions.jsonl")]

    with server() as client:
        first = boxes(0)
        assert first == boxes(0) != boxes(1)
    assert len(set(first)) == 6


def test_a_restarted_run_gives_the_unbroken_runs_scores(server, data):
    def untimed(job):
        arms = job["result"]["arms"]
        return {name: arm | {"seconds_per_question": None} for name, arm in arms.items()}

    locators = ["none", "random"]
    with server(GatedEngine(allowed=9, script=short_sighted)) as client:
        job_id = post(client, "benchmark", data, locators=locators).json()["id"]
        wait_for_items(client, job_id, 3)
    with server(engine := GatedEngine(script=short_sighted)) as client:
        resumed = ended(client, job_id)
        assert engine.answers == 2 + 3 * 2  # the warm-up, and the three questions that were left
        assert untimed(resumed) == untimed(finished(client, "benchmark", data, locators=locators))


@pytest.mark.parametrize(
    ("error", "words", "status"),
    [
        (EngineError, "Total 0?", "succeeded"),
        (EngineError, "Total", "failed"),
        (EngineUnavailable, "Total 0?", "failed"),
    ],
)
def test_one_failed_answer_is_counted_apart_but_a_dead_engine_fails_the_job(
    server, data, error, words, status
):
    def script(call):
        if words in call.text:
            raise error("Out of memory.")
        return "9.00"

    with server(ScriptedEngine(script)) as client:
        job = ended(client, post(client, "benchmark", data, locators=["none"]).json()["id"])
    assert job["status"] == status
    assert "Out of memory." in (job["error"] or job["warnings"][0])["message"]
    if job["result"]:
        arm = job["result"]["arms"]["none"]
        assert (arm["n"], arm["failed"], arm["anls"]) == (5, 1, 1)


def test_bad_rows_are_refused_by_line_or_skipped_on_request(server, data):
    with data.open("a") as file:
        file.write('{"image": "lost.png", "question": "Total?", "answer": "1"}\n')
    with server() as client:
        assert "line 7" in post(client, "benchmark", data).json()["error"]["message"]
        job = finished(client, "benchmark", data, locators=["none"], skip_bad=True)
        assert b"line 7" in content(client, job, "skipped.txt")
    assert (job["result"]["questions"], warnings_of(job)) == (6, {"rows_skipped"})


def test_a_resumed_run_sees_a_replaced_image_and_forgets_a_row_that_was_bad(server, data):
    (data.parent / "2.png").unlink()
    with server(GatedEngine(allowed=3, script=short_sighted)) as client:
        job_id = post(client, "benchmark", data, locators=["none"], skip_bad=True).json()["id"]
        wait_for_items(client, job_id, 2)
    noise(900, 900).save(data.parent / "0.png")
    marked(data.parent / "2.png")
    with server() as client:
        job = ended(client, job_id)
        widths = [line["size"][0] for line in lines_of(client, job, "questions.jsonl")]
    assert (widths, job["warnings"]) == ([900, 900, 1000, 1000, 1000, 1000], [])
    assert "skipped.txt" not in [file["filename"] for file in job["files"]]


@pytest.mark.parametrize(
    ("data", "images", "name"),
    [
        ({"set/benchmark/q.csv", "set/cot/a.png", "__MACOSX/set/._cot"}, None, "cot/a.png"),
        ({"q.csv"}, "photos/a.png", "a.png"),
        ({"q.csv"}, "photos/a.png", "photos/a.png"),
    ],
)
def test_a_zip_of_a_folder_works_as_the_folder_does(server, data, images, name):
    png, table = encoded(noise()), f"image,question,answer\n{name},Total?,9\n"
    files = {path: table if path.endswith(".csv") else png for path in data}
    with server() as client:
        root = images and upload(client, "photos.zip", zipped({images: png}))
        zip_id = upload(client, "set.zip", zipped(files))
        job = finished(client, "benchmark", zip_id, image_root=root, locators=["none"])
    assert job["result"]["arms"]["none"]["n"] == 1


def test_the_servers_pixel_limit_refuses_an_image_and_bounds_a_pdfs_page(server, data):
    noise(600, 600).save(data.parent / "a.pdf")
    pdf = write_rows(
        data.parent / "pdf.jsonl", [{"image": "a.pdf", "question": "?", "answer": "1"}]
    )
    with server(max_pixels=500_000) as client:
        assert "limit of 500,000" in post(client, "benchmark", data).json()["error"]["message"]
        job = finished(client, "benchmark", pdf, locators=["none"])
        [line] = lines_of(client, job, "questions.jsonl")
    assert line["size"][0] * line["size"][1] <= 500_000


def test_what_cannot_run_is_refused_at_submission(server, data):
    with server() as client:
        for fields, words in [
            ({"locators": ["attention"]}, "The arm 'attention'"),
            ({"locators": ["sideways"]}, "given"),
            ({"arms": {"a": {"locatr": "none"}}}, "locatr"),
            ({"arms": {"a": {"locator": "given", "box": MARK}}}, "neither"),
            ({"arms": {"a": {"page": 2}}}, "page"),
            ({"arms": {"none": {}}, "locators": ["none"]}, "both"),
            ({"baseline": "best"}, "one of the arms"),
            ({"judge": True}, "--judge"),
            ({"judge_prompt": "Is it right?"}, "{truth}"),
            ({"limit": 0}, "limit"),
        ]:
            response = post(client, "benchmark", data, **fields)
            assert response.status_code == 400, fields
            assert words in response.json()["error"]["message"]
        assert post(client, "benchmark", data, arms={"a": {"model": "other"}}).status_code == 404
