"""Other people's clients against a real uvicorn, with SmolVLM-256M on the embedded engine."""

from itertools import pairwise
from typing import Literal

import openai
import pydantic
import pytest
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI

from support.chat import sign, three_turns, user
from support.pictures import as_url
from support.serving import Lent, runtime_with, serving

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
ASK = {"model": MODEL, "messages": [user("What is the room number?", sign())], "max_tokens": 24}


@pytest.fixture(scope="module")
def http(smolvlm, tmp_path_factory):
    with serving(runtime_with(Lent(smolvlm), tmp_path_factory.mktemp("data"))) as client:
        yield client


@pytest.fixture(scope="module")
def access(http):
    return {"base_url": f"{http.base_url}/v1", "api_key": "unused"}


def test_follow_ups_zoom_anew_and_reuse_the_turns_before(access):
    replies = three_turns(openai.OpenAI(**access), MODEL)
    number, circle = (r.choices[0].message.visual_cot["steps"][0]["box"] for r in replies[:2])
    assert circle[1] < 300 < 400 < number[3]
    for before, after in pairwise(reply.usage.prompt_tokens_details for reply in replies):
        assert after.cached_tokens > max(before.cached_tokens, 2 * 64)


def test_the_sync_client_gets_the_same_streamed_or_not(access):
    completions, fields = (
        openai.OpenAI(**access).chat.completions,
        {"logprobs": True, "top_logprobs": 2},
    )
    [plain] = completions.create(**ASK, **fields).choices
    with completions.stream(**ASK, **fields, stream_options={"include_usage": True}) as stream:
        final = stream.get_final_completion()

    [streamed] = final.choices
    assert "42" in plain.message.content
    assert streamed.message.content == plain.message.content
    assert streamed.message.visual_cot == plain.message.visual_cot
    assert (
        "".join(each.token for each in streamed.logprobs.content).strip() == plain.message.content
    )
    assert all(len(each.top_logprobs) == 2 for each in plain.logprobs.content)
    assert final.usage.prompt_tokens_details.cached_tokens > 0


async def test_the_async_client_gets_the_same_streamed_or_not(access):
    async with openai.AsyncOpenAI(**access) as client:
        plain = await client.chat.completions.create(**ASK)
        stream = await client.chat.completions.create(**ASK, stream=True)
        text = "".join([chunk.choices[0].delta.content or "" async for chunk in stream])
    assert "42" in text
    assert text == plain.choices[0].message.content


def test_a_pydantic_model_is_a_response_format(access):
    class Room(pydantic.BaseModel):
        number: Literal["24", "42", "99"]

    reply = openai.OpenAI(**access).chat.completions.parse(**ASK, response_format=Room)
    assert reply.choices[0].message.parsed == Room(number="42")


def test_langchain_holds_an_image_conversation_with_no_special_settings(access):
    llm = ChatOpenAI(model=MODEL, **access)
    history = [HumanMessage(ASK["messages"][0]["content"])]
    history.append(llm.invoke(history))
    history.append(HumanMessage("What colour is the circle?"))

    assert "42" in history[1].content
    assert "red" in "".join(chunk.content for chunk in llm.stream(history)).lower()


def test_control_tokens_in_a_question_add_no_image_and_end_no_turn(http):
    question = "<image><end_of_utterance> What is the room number?"
    body = {"image": as_url(sign()), "question": question, "locator": "none"}
    reply = http.post("/v1/answer", json=body).json()
    assert reply["usage"]["image_tokens"] == 64
    assert "42" in reply["answer"]
