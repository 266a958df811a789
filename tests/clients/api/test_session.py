import pickle
import socket
import time
from email.utils import formatdate

import pytest

from support.pictures import noise
from viscot.clients import (
    AsyncClient,
    BadRequest,
    Client,
    InputError,
    NoReply,
    NotFound,
    ServerError,
    TimedOut,
    Unauthorized,
    Unavailable,
)
from viscot.models.errors import EngineError

PHOTO = noise(100, 60)


def error(code):
    return {"error": {"message": "Not now.", "type": "server_error", "param": None, "code": code}}


def test_the_address_and_key_come_from_the_environment_unless_given(server, monkeypatch):
    assert Client().base_url == "http://127.0.0.1:8000"
    monkeypatch.setenv("VISCOT_URL", server.url.removeprefix("http://") + "/v1/")
    monkeypatch.setenv("VISCOT_API_KEY", "key\n")
    with Client(trust_env=False) as client:
        assert (client.base_url, client.models.list()[0].id) == (server.url, "scripted")
    with Client(api_key="other", trust_env=False) as client, pytest.raises(Unauthorized):
        client.models.list()


@pytest.mark.parametrize(
    "arguments", [{"base_url": "ftp://a"}, {"base_url": "a:port"}, {"api_key": "se\ncret"}]
)
def test_an_unusable_address_or_key_is_refused_at_once(arguments):
    with pytest.raises(InputError) as refused:
        Client(**arguments)
    assert "cret" not in str(refused.value)


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_again_after_the_pause_that_it_names(client, server, pauses, status):
    server.replies("answer", status, error("busy"), {"Retry-After": "7"})
    server.replies(
        "answer", status, "", {"Retry-After": formatdate(time.time() + 100, usegmt=True)}
    )
    server.replies("answer", status, "", {"Retry-After": "soon"})
    assert list(client.stream_answer(PHOTO, "Total?"))[-1].answer == "RM 9.00"
    assert 7 <= pauses[0] <= 9 and 60 <= pauses[1] <= 125 and 2 <= pauses[2] <= 2.5


async def test_the_async_client_retries_too_and_sends_an_upload_whole_again(server):
    server.replies("files", 503, error("busy"), {"Retry-After": "0"}, times=2)
    async with AsyncClient(server.url, api_key="key", trust_env=False) as client:
        file = await client.files.upload(b"x" * 200_000)
    assert (file.bytes, server.seen) == (200_000, ["POST /v1/files"] * 3)


@pytest.mark.parametrize(
    ("status", "pause", "kind", "tries"),
    [
        (503, "1", Unavailable, 6),
        (429, "3600", Unavailable, 1),
        (502, "1", ServerError, 1),
        (413, "1", BadRequest, 1),
    ],
)
def test_retries_end_and_other_errors_get_none(client, server, pauses, status, pause, kind, tries):
    server.replies("answer", status, error("no"), {"Retry-After": pause}, times=9)
    with pytest.raises(kind, match="Not now") as raised:
        client.answer(PHOTO, "Total?")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.status, copy.code, len(server.seen)) == (kind, status, "no", tries)


def test_a_lost_reply_is_asked_for_again_only_where_that_does_no_harm(client, server, pauses):
    server.loses_the_reply("GET /v1/models", instead=None)
    assert client.models.list()[0].id == "scripted"
    server.loses_the_reply("POST /v1/files", instead=None)
    with pytest.raises(NoReply):
        client.files.upload(b"once", purpose="once")
    assert len(client.files.list(purpose="once")) == 1


def test_ready_tells_a_model_that_is_loading_from_one_that_cannot(client, server):
    server.replies("ready", 503, error("model_loading"))
    server.replies("ready", 503, error("model_not_loaded"))
    assert client.ready() is False
    with pytest.raises(Unavailable, match="Not now"):
        client.ready()


def test_a_closed_port_is_named_at_once_and_a_silent_one_times_out(pauses):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{port.getsockname()[1]}"
        with Client(f"http://me:secret@{address}", timeout=0.2, trust_env=False) as client:
            with pytest.raises(NoReply, match=f"No answer from http://{address}: "):
                client.health()
            port.listen()
            with pytest.raises(TimedOut):
                client.health()
    assert pauses == []


@pytest.mark.parametrize(
    ("status", "body", "kind", "words"),
    [
        (502, "<h1>Bad gateway</h1>", ServerError, "gave 502 Bad Gateway"),
        (404, {"detail": "Not Found"}, NotFound, "gave 404"),
        (200, "<h1>Sign in</h1>", NoReply, "not a viscot server's"),
        (200, {"other": 1}, NoReply, "not a viscot server's"),
    ],
)
def test_another_programs_reply_is_one_of_our_errors(client, server, status, body, kind, words):
    server.replies("answer", status, body)
    with pytest.raises(kind, match=words):
        client.answer(PHOTO, "Total?")


def test_a_later_servers_fields_and_events_do_no_harm(client, server):
    body = client.answer(PHOTO, "Total?").body
    body["cost"] = body["steps"][0]["mask"] = 1
    server.streams("answer", ("hint", {}), ("token", {"text": "RM", "id": 5}), ("result", body))
    token, answer = client.stream_answer(PHOTO, "Total?")
    assert (token.text, answer.answer, answer.body) == ("RM", "RM 9.00", body)


def test_a_stream_that_fails_or_breaks_off_raises(client, server, engine):
    def failing(call, locating=engine.script):
        if "bounding box" not in call.text:
            raise EngineError("Out of memory.")
        return locating(call)

    engine.script = failing
    with pytest.raises(ServerError, match="Out of memory") as raised:
        list(client.stream_answer(PHOTO, "Total?"))
    assert (raised.value.status, raised.value.code) == (None, "engine_error")
    server.streams("answer", ("token", {"text": "RM"}))
    with pytest.raises(NoReply, match="broke off"):
        list(client.stream_answer(PHOTO, "Total?"))


def test_a_broken_download_leaves_the_earlier_file(client, server, tmp_path):
    file = client.files.upload(b"new")
    (target := tmp_path / "kept").write_bytes(b"old")
    server.loses_the_reply("content", instead=None)
    with pytest.raises(NoReply):
        client.files.download(file.id, target)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", ["..", "../jobs", "a?limit=1", "a#b"])
def test_a_name_cannot_lead_to_another_route(client, server, name):
    with pytest.raises(NotFound):
        client.files.get(name)
    assert server.seen == [f"GET /v1/files/{name}"]


def test_a_list_goes_through_its_pages(client, monkeypatch):
    monkeypatch.setattr("viscot.clients.api.session.PAGE_SIZE", 2)
    ids = {client.files.upload(b"x", purpose="paged").id for _ in range(5)}
    listed = client.files.list(purpose="paged")
    assert (len(listed), {file.id for file in listed}) == (5, ids)
    assert client.files.list(purpose="paged", limit=3) == listed[:3]
