import base64
import json

import pytest
import sklearn.utils.extmath  # noqa: F401 (slow, so not while a test waits for its job)

from support.jobs import content, ended
from support.labelled import finished, marked, post, receipts, warnings_of, write_rows
from support.observant import SHARP, ObservantEngine, marked_questions, marks
from support.pictures import encoded
from support.scripted import ScriptedEngine
from viscot.models.errors import EngineUnavailable, InputError
from viscot.pipelines.boxes import Box


@pytest.fixture
def engine():
    return ObservantEngine(sharp=[SHARP])


def test_the_model_is_served_at_once_and_after_a_restart(server, root):
    image, boxes = marks(99)
    url = f"data:image/png;base64,{base64.b64encode(encoded(image)).decode()}"

    def located(client):
        body = {"image": url, "question": "Where is red?", "model": "marks"}
        return Box(*client.post("/v1/locate", json=body).raise_for_status().json()["box"])

    with server(ObservantEngine()) as client:
        job = finished(client, "calibrate", marked_questions(root / "q.jsonl", 32), name="marks")
        result, box = job["result"], located(client)
        assert json.loads(content(client, job, "summary.json")) == result
        assert post(client, "calibrate", root / "q.jsonl", name="marks").status_code == 400
    with server(ObservantEngine()) as client:
        assert Box(*boxes["red"]).holds(Box.around(*box.center, 1, 1))
        assert located(client).iou(box) > 0.5

    assert (result["model"], result["locator"], result["questions"]) == ("marks", "learned", 64)
    assert result["held_out"]["learned"]["hit_rate"] > 0.8 > result["position_only"]["hit_rate"]


def test_an_engine_without_attention_is_refused_at_submission(server, root):
    with server(ScriptedEngine()) as client:
        response = post(client, "calibrate", marked_questions(root / "q.jsonl", 4))
        assert client.get("/v1/jobs").json()["data"] == []
    assert response.status_code == 400
    assert "--engine transformers" in response.json()["error"]["message"]


def test_data_without_boxes_is_refused_with_the_way_to_get_them(client, root):
    marked_questions(root / "q.jsonl", 1)
    rows = [{"image": "0.png", "question": "What?", "answer": "red"}] * 20
    response = post(client, "calibrate", write_rows(root / "q.jsonl", rows))
    assert (response.status_code, response.json()["error"]["code"]) == (400, "too_few_boxes")
    assert "viscot annotate" in response.json()["error"]["message"]


def test_a_bad_image_or_question_costs_only_its_own_rows(server, root):
    def script(call):
        if call.pictures[0].image == marks(1)[0]:
            raise InputError("The model can't take this image.")
        if call.pictures[0].image == marks(3)[0]:
            (root / "3.png").unlink()
        return "mark"

    data = marked_questions(root / "q.jsonl", 8)
    (root / "0.png").write_bytes(b"not an image")
    with server(ObservantEngine(script, [SHARP]), job_concurrency=1) as client:
        job = finished(client, "calibrate", data)
        failed = content(client, job, "failed.txt").decode()
    assert (job["result"]["questions"], job["result"]["images"]) == (11, 6)
    assert warnings_of(job) == {"rows_skipped", "failed_questions"}
    assert (failed.count("can't take this image"), failed.count("can't be read")) == (2, 1)


def test_a_resumed_job_drafts_only_what_is_left(server, root):
    def dying(call):
        if len(first.calls) > 6:
            raise EngineUnavailable("The engine has died.")
        return "mark"

    first, second = ObservantEngine(dying, [SHARP]), ObservantEngine(sharp=[SHARP])
    with server(first, job_concurrency=1) as client:
        job_id = post(client, "calibrate", marked_questions(root / "q.jsonl", 8)).json()["id"]
        assert ended(client, job_id)["status"] == "failed"
    with server(second) as client:
        client.post(f"/v1/jobs/{job_id}/resume").raise_for_status()
        result = ended(client, job_id)["result"]
    assert (len(second.calls), result["questions"], result["heads"][0]) == (10, 16, list(SHARP))


def test_copies_of_one_image_are_too_few_images(client, root):
    data = receipts(root / "q.jsonl", images=4)
    for number in range(4):
        marked(root / f"{number}.png")
    response = post(client, "calibrate", data)
    assert "there are 8 on 1" in response.json()["error"]["message"]


def test_a_limit_takes_whole_images(client, engine, root):
    result = finished(client, "calibrate", marked_questions(root / "q.jsonl", 9), limit=10)[
        "result"
    ]
    assert (len(engine.calls), result["questions"], result["images"]) == (10, 10, 5)
