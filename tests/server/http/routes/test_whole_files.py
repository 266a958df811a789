"""Without `page`, the routes search a file."""

import pytest

from support.grounded import NOT_FOUND, concluding
from support.jobs import upload
from support.packs import ANSWER, QUESTION, SIZES, concierge, pack
from support.pictures import as_url, from_url
from support.scripted import ScriptedEngine
from support.serving import events_of, runtime_with, serving

ASK = {"image": as_url(pack()), "question": QUESTION}


@pytest.fixture(scope="module")
def engine():
    return ScriptedEngine(concierge)


@pytest.fixture(scope="module")
def client(engine, tmp_path_factory):
    with serving(runtime_with(engine, tmp_path_factory.mktemp("data"))) as client:
        yield client


def size_of(reply):
    return reply["image"]["width"], reply["image"]["height"]


def chat(client, *turns, **options):
    content = [{"type": "image_url", "image_url": ASK["image"]}, {"type": "text", "text": turns[0]}]
    messages = [{"role": "user", "content": content}]
    for turn in turns[1:]:
        messages += [{"role": "assistant", "content": "Yes."}, {"role": "user", "content": turn}]
    body = {"messages": messages, "visual_cot": options}
    reply = client.post("/v1/chat/completions", json=body).raise_for_status().json()
    return reply["choices"][0]["message"]["visual_cot"]


def test_a_reply_stands_on_the_page_that_holds_the_answer(client):
    body = ASK | {"image": upload(client, "pack.pdf", pack()), "include": ["overlay"]}
    reply = client.post("/v1/answer", json=body).json()
    assert (reply["answer"], reply["page"], reply["pages"]) == (ANSWER, 3, 3)
    assert [(each["page"], each["text"]) for each in reply["evidence"]] == [(3, ANSWER)]
    assert size_of(reply) == from_url(reply["overlay"]).size == SIZES[2]
    assert "first_page_only" not in [each["code"] for each in reply["warnings"]]


def test_a_named_page_is_not_searched_for(client):
    events = events_of(client.post("/v1/answer", json=ASK | {"page": 2, "stream": True}))
    assert "progress" not in dict(events)
    assert (events[-1][1]["page"], size_of(events[-1][1])) == (2, SIZES[1])


def test_a_box_without_a_page_lies_on_the_first(client):
    box = [40, 180, 700, 250]
    reply = client.post("/v1/answer", json=ASK | {"box": box}).json()
    assert (reply["page"], reply["warnings"][0]["code"]) == (1, "first_page_only")
    assert [step["page"] for step in chat(client, QUESTION, box=box)["steps"]] == [1]


def test_a_stream_begins_with_the_progress_of_the_search(client):
    unseen = as_url(pack(["A first page", "Locker code: 6048"]))
    events = events_of(client.post("/v1/answer", json=ASK | {"image": unseen, "stream": True}))
    assert (events[0][0], set(events[0][1])) == ("progress", {"stage", "done", "total"})
    assert (events[-1][0], events[-1][1]["page"]) == ("result", 2)


@pytest.mark.parametrize(
    ("change", "status", "param"),
    [
        ({"locator": "attention"}, 400, "locator"),
        ({"locator": "center", "reasoning": True}, 400, "reasoning"),
        ({"page": 4}, 400, "page"),
        ({"box": [5000, 5000, 5100, 5100]}, 400, "box"),
        ({"model": "another"}, 404, "model"),
    ],
)
def test_a_bad_request_has_its_status_before_any_progress(client, change, status, param):
    response = client.post("/v1/answer", json=ASK | change | {"stream": True})
    assert (response.status_code, response.json()["error"]["param"]) == (status, param)


def test_locate_gives_the_page_of_its_box(client):
    reply = client.post("/v1/locate", json=ASK | {"locator": "text"}).json()
    assert (reply["page"], reply["pages"], size_of(reply)) == (3, 3, SIZES[2])
    assert 590 < reply["box"][1] < reply["box"][3] < 660


def test_chat_shows_the_best_page_for_the_latest_question(client, engine):
    assert chat(client, QUESTION)["evidence"][0]["page"] == 3
    assert chat(client, QUESTION, "When is breakfast served?")["evidence"][0]["page"] == 2
    chat(client, QUESTION, page=1, locator="none")
    assert [each.image.size for each in engine.calls[-1].pictures] == [SIZES[0]]


def test_chat_leaves_a_page_that_lacks_the_answer_for_the_next(client, monkeypatch):
    calls = concluding(monkeypatch, lambda _: NOT_FOUND if len(calls) == 1 else {})
    monkeypatch.setitem(ASK, "image", as_url(pack(["The locker code is private"] * 2)))
    found = chat(client, QUESTION, locator="center", include=["overlay"])
    assert [aids.pages[0].number for _, aids in calls] == [1, 2]
    assert (found["status"], from_url(found["overlay"]).size) == ("unverified", SIZES[1])


def test_each_of_a_chats_files_is_shown_as_its_best_page(client, engine):
    files = [ASK["image"], as_url(pack(["A first page", "Locker code: 6048"]))]
    parts = [{"type": "image_url", "image_url": url} for url in files]
    messages = [{"role": "user", "content": [*parts, {"type": "text", "text": QUESTION}]}]
    body = {"messages": messages, "visual_cot": {"locator": "none"}}
    client.post("/v1/chat/completions", json=body).raise_for_status()
    assert [each.image.size for each in engine.calls[-1].pictures] == [SIZES[2], SIZES[1]]
