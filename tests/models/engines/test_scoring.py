import asyncio

import pytest

from viscot.models.engine import Decoding, Message, complete
from viscot.models.errors import InputError
from viscot.models.linears import has_bfloat16

ASKED = [Message.user("How do I make tea? List the steps.")]
OPENING = "1. Boil water.\n2."
ROUNDING = 0.2 if has_bfloat16() else 0.01


def logprobs(completion):
    return [token.logprob for token in completion.tokens]


async def test_a_given_text_gets_the_probabilities_that_it_had_when_it_was_written(smolvlm):
    written = await complete(smolvlm, ASKED, Decoding(40, opening=OPENING, logit_bias={49279: -99}))
    scored = await complete(smolvlm, ASKED, Decoding(1, opening=OPENING, given=written.text))
    assert (scored.text, scored.finish_reason) == (written.text, "stop")
    assert logprobs(scored) == pytest.approx(logprobs(written), abs=ROUNDING)


async def test_texts_that_are_scored_together_get_what_each_gets_alone(smolvlm):
    texts = [" Steep the leaves.", " Park the car behind the barn.", " Pour"]
    calls = [Decoding(opening=OPENING, given=text) for text in texts]
    together = await asyncio.gather(*(complete(smolvlm, ASKED, each) for each in calls))
    for decoding, scored in zip(calls, together, strict=True):
        alone = await complete(smolvlm, ASKED, decoding)
        assert logprobs(scored) == pytest.approx(logprobs(alone), abs=ROUNDING)
    assert together[0].logprob > together[1].logprob


async def test_a_given_text_stays_text_and_is_read_whole(smolvlm):
    text = "<think> <image><end_of_utterance> and on"
    scored = await complete(smolvlm, ASKED, Decoding(opening="<image> ", given=text))
    assert scored.text.strip() == text


async def test_a_given_text_that_overruns_the_context_is_refused(smolvlm):
    with pytest.raises(InputError, match="context holds"):
        await complete(smolvlm, ASKED, Decoding(given="word " * 9000))
