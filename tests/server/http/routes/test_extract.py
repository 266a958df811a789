import json

import pytest

from support.given_fields import doubted, giving, printed, record
from support.jobs import upload
from support.pdfs import pdf
from support.pictures import as_url, encoded, noise
from support.scripted import ScriptedEngine
from support.serving import events_of, runtime_with, serving, wait_until
from viscot.pipelines.events import Notice

IMAGE = noise(200, 100)
SCHEMA = record(total="number", due="date", items=[record(name="string")], tags=["string"])
DATA = {"total": printed(1234.57, page=2), "items": [{"name": doubted("Drill")}]}


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return runtime_with(ScriptedEngine(), tmp_path_factory.mktemp("data"), page="Total  9.00")


@pytest.fixture(scope="module")
def client(runtime):
    with serving(runtime) as client:
        yield client


def post(client, **fields):
    return client.post("/v1/extract", json={"image": as_url(IMAGE), "schema": SCHEMA} | fields)


def test_the_reply_has_the_data_and_a_field_for_each_leaf(client, monkeypatch):
    giving(monkeypatch, DATA)
    reply = post(client, model=None, page=None).json()
    assert reply["data"] == {
        "total": 1234.57,
        "due": None,
        "items": [{"name": "Drill"}],
        "tags": [],
    }
    statuses = {pointer: field["status"] for pointer, field in reply["fields"].items()}
    assert statuses == {
        "/total": "verified",
        "/due": "not_found",
        "/items/0/name": "unverified",
        "/tags": "not_found",
    }
    place = {"image_index": 0, "page": 2, "box": [10, 20, 30, 40], "source": "ocr"}
    assert reply["fields"]["/total"]["evidence"] == [place | {"text": "1234.57"}]
    assert (reply["model"], reply["pages"], reply["usage"]["prompt_tokens"]) == ("scripted", 1, 7)


def test_the_real_pipeline_finds_a_printed_value(client):
    reply = post(client, schema=record(total="number")).json()
    assert reply["data"] == {"total": 9.0}
    assert reply["fields"]["/total"]["evidence"][0]["text"] == "9.00"


def test_the_whole_file_is_searched_unless_a_page_is_named(client, monkeypatch):
    documents, file = giving(monkeypatch, DATA), upload(client, "a.pdf", pdf([""] * 3))
    pages = [post(client, image=file, page=page).json()["pages"] for page in (None, 2)]
    assert (documents, pages) == ([[1, 2, 3], [2]], [3, 3])
    assert post(client, image=file, page=4).json()["error"]["param"] == "page"


def test_a_form_takes_its_schema_as_text_or_as_a_file(client, monkeypatch):
    giving(monkeypatch, DATA)
    image, text = {"image": encoded(IMAGE)}, json.dumps(SCHEMA)
    replies = [
        client.post("/v1/extract", files=image, data={"schema": text}),
        client.post("/v1/extract", files=image | {"schema": text.encode("utf-8-sig")}),
    ]
    assert [reply.json()["data"]["total"] for reply in replies] == [1234.57] * 2
    error = client.post("/v1/extract", files=image | {"schema": b"{total"}).json()["error"]
    assert error["param"] == "schema" and "not valid JSON" in error["message"]


def test_a_stream_has_progress_and_warnings_before_the_same_result(client, monkeypatch):
    giving(monkeypatch, DATA, [Notice("missing_font", "No font.")])
    events, plain = events_of(post(client, stream=True)), post(client).json()
    assert [name for name, _ in events] == ["progress", "warning", "result"]
    assert events[0][1] == {"stage": "reading", "done": 1, "total": 1}
    assert events[-1][1] | {"id": ""} == plain | {"id": ""}


def nested(depth):
    return record(a=nested(depth - 1)) if depth else record(a="string")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("schema", "named"),
    [
        (record(a={"type": "array", "prefixItems": [{}]}), "prefixItems"),
        (record(a={"type": "array", "maxItems": 10**9}), "maxItems"),
        (nested(60), "100 deep"),
        (record(**{"\ud800": "string"}), "surrogates"),
        ({"total": 9}, "`type`"),
        ("total", "dictionary"),
    ],
)
def test_a_schema_is_refused_before_the_image_and_the_model(client, schema, named, stream):
    body = {"image": "no image", "model": "no model", "schema": schema, "stream": stream}
    headers = {"Content-Type": "application/json"}
    response = client.post("/v1/extract", content=json.dumps(body), headers=headers)
    error = response.json()["error"]
    assert (response.status_code, error["param"]) == (400, "schema") and named in error["message"]


def test_fields_are_counted_and_the_request_limit_holds(tmp_path, monkeypatch):
    giving(monkeypatch, DATA)
    runtime = runtime_with(ScriptedEngine(), tmp_path, max_requests=1)
    with serving(runtime) as client:
        post(client).raise_for_status()
        counted = 'viscot_answers_total{route="/v1/extract",status="not_found"} 2.0'
        assert wait_until(lambda: counted in client.get("/metrics").text)
        with runtime.resources.traffic.admitted():
            assert post(client).status_code == 429
