"""A JSON Schema as `response_format`, beside an image."""

import json

import pytest
from PIL import Image

from support.extracting import form, knowing
from support.serving import events_of, runtime_with, serving
from viscot.models.data_urls import data_url
from viscot.pipelines.visual_cot.box_requests import BOX_REQUEST
from viscot.server.pool import roles
from viscot.server.pool.slots import Slot

PAGE = "Hof am See\n\nStart date:  03.04.2026\nRent:  1.234,57 €\nDeposit:  2.400,00 €"
IMAGE = data_url(Image.new("RGB", (600, 400), "white"))
DATE = {"type": "string", "format": "date"}
WRITTEN = '{"rent": 1.23457, "pets": "none", "tags": ["lease"]}'


@pytest.fixture
def runtime(tmp_path):
    engine = knowing(WRITTEN, rent="1.234,57", start_date="03.04.2026", deposit="2.400,00")
    return runtime_with(engine, tmp_path, PAGE)


@pytest.fixture
def client(runtime):
    with serving(runtime) as client:
        yield client


def shape(schema):
    return {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def asked(client, schema, question="Fill this in.", **more):
    reply = client.post(
        "/v1/answer", json={"image": IMAGE, "question": question} | shape(schema) | more
    )
    assert reply.status_code == 200, reply.text
    return reply.json()


def chat(schema, **more):
    parts = [{"type": "image_url", "image_url": {"url": IMAGE}}, {"type": "text", "text": "Go"}]
    return {"messages": [{"role": "user", "content": parts}]} | shape(schema) | more


def test_values_are_converted_from_the_pages_spelling_and_each_has_its_proof(client):
    reply = asked(client, form(rent="number", start_date=DATE))

    assert json.loads(reply["answer"]) == {"rent": 1234.57, "start_date": "2026-04-03"}
    assert reply["status"] == reply["fields"]["/rent"]["status"] == "verified"
    assert reply["fields"]["/start_date"]["evidence"][0]["text"] == "03.04.2026"


def test_what_is_absent_is_null_or_left_out_as_the_schema_allows(client):
    schema = form(["pets"], rent="number", pets={"type": ["string", "null"]}, parking="string")

    reply = asked(client, schema)

    assert json.loads(reply["answer"]) == {"rent": 1234.57, "pets": None}
    assert reply["fields"]["/pets"]["status"] == "not_found"


def test_the_model_writes_only_what_the_schema_cannot_do_without(client):
    tags = {"type": "array", "items": {"type": "string"}}

    reply = asked(client, form(["rent", "pets"], rent="number", pets="string", tags=tags))

    assert json.loads(reply["answer"]) == {"rent": 1234.57, "pets": "none", "tags": ["lease"]}
    assert reply["status"] == reply["fields"]["/pets"]["status"] == "unverified"
    (warning,) = reply["warnings"]
    assert (warning["code"], "/pets, /tags" in warning["message"]) == ("written_fields", True)


def test_a_field_with_no_name_of_its_own_holds_the_answer_to_the_question(client):
    reply = asked(client, form(answer="number"), "What is the deposit?")

    assert json.loads(reply["answer"]) == {"answer": 2400}


@pytest.mark.parametrize("more", [{"ground": False}, {"locator": "center"}, {"preset": "paper"}])
def test_a_caller_who_says_how_to_look_gets_the_models_own_reply(client, more):
    assert asked(client, form(rent="number"), **more)["answer"] == WRITTEN


def test_a_schema_beyond_extraction_is_still_served(client):
    assert asked(client, {"type": "object", "additionalProperties": True})["answer"] == WRITTEN


def test_without_the_label_encoder_the_model_writes_the_reply_and_says_so(runtime, client):
    runtime.resources.pool.slots[roles.label_encoder] = Slot(lambda: 1 / 0, "an encoder", "")

    reply = asked(client, form(rent="number"))

    assert (reply["answer"], reply["status"]) == (WRITTEN, "unverified")
    assert reply["warnings"][0]["code"] == "not_extracted"


@pytest.mark.parametrize("more", [{}, {"visual_cot": {"page": 1, "include": ["overlay"]}}])
def test_chat_takes_the_same_way(client, more):
    reply = client.post("/v1/chat/completions", json=chat(form(rent="number"), **more)).json()

    message = reply["choices"][0]["message"]
    assert json.loads(message["content"]) == {"rent": 1234.57}
    assert message["visual_cot"]["fields"]["/rent"]["status"] == "verified"


def test_a_streamed_chat_has_the_same_text_and_the_fields_once(client):
    reply = client.post("/v1/chat/completions", json=chat(form(rent="number"), stream=True))

    chunks = [
        json.loads(line[6:]) for line in reply.text.splitlines() if line.startswith("data: {")
    ]
    deltas = [chunk["choices"][0]["delta"] for chunk in chunks]
    assert json.loads("".join(each.get("content") or "" for each in deltas)) == {"rent": 1234.57}
    assert sum(bool((each.get("visual_cot") or {}).get("fields")) for each in deltas) == 1


def test_a_streamed_answer_sends_its_text_as_one_token(client):
    body = {"image": IMAGE, "question": "Go", "stream": True} | shape(form(rent="number"))

    events = events_of(client.post("/v1/answer", json=body))

    assert [data["text"] for name, data in events if name == "token"] == [events[-1][1]["answer"]]


def test_an_optional_object_that_is_absent_is_left_out_though_it_has_required_members(client):
    reply = asked(client, form(rent="number", agent=form(["fee"], fee="number")))

    assert (json.loads(reply["answer"]), reply["status"]) == ({"rent": 1234.57}, "verified")


@pytest.mark.parametrize("more", [{"minProperties": 2}, {"required": ["pets"]}])
def test_the_model_writes_a_reply_that_the_pages_values_would_not_fit_and_says_so(client, more):
    reply = asked(client, form(rent="number") | more)

    assert (reply["answer"], reply["warnings"][0]["code"]) == (WRITTEN, "not_extracted")


def said(client, body):
    reply = client.post("/v1/chat/completions", json=body)
    assert reply.status_code == 200, reply.text
    return reply.json()["choices"][0]["message"]["content"]


def test_a_system_message_reaches_the_model_for_what_it_reads_and_what_it_writes(runtime, client):
    body = chat(form(rent="number", summary="string"))
    body["messages"].insert(0, {"role": "system", "content": "Write in French."})

    assert json.loads(said(client, body))["rent"] == 1234.57

    calls = runtime.resources.pool.served.loaded.engine.calls
    read = next(call for call in calls if "What is the rent" in call.text)
    written = next(call for call in calls if call.decoding.json_schema)
    assert read.messages[0].text == written.messages[0].text == "Write in French."


def test_a_follow_up_is_answered_by_the_model_which_sees_the_conversation(client):
    body = chat(form(rent="number"))
    body["messages"] += [
        {"role": "assistant", "content": "The rent is 1234.57."},
        {"role": "user", "content": "Now add a tenth to it."},
    ]

    assert said(client, body) == WRITTEN


def test_a_stop_sequence_is_honoured(client):
    assert said(client, chat(form(rent="number"), stop="}")).startswith(WRITTEN[:-1])


def test_the_box_request_still_refuses_a_schema(client):
    body = chat(form(rent="number"))
    body["messages"][0]["content"][1]["text"] = f"What is the rent? {BOX_REQUEST}"

    reply = client.post("/v1/chat/completions", json=body)

    assert (reply.status_code, reply.json()["error"]["param"]) == (400, "response_format")
