import asyncio

from viscot.pipelines.infilling.seen import Seen


async def test_callers_at_once_share_a_look_and_one_that_fails_fails_no_other():
    seen, batches = Seen(), []

    async def look(texts):
        batches.append(texts)
        await asyncio.sleep(0)
        if "bad" in texts:
            raise ValueError(texts)
        return map(str.upper, texts)

    asked = ["a", "bad"], ["a", "b"], ["b", "a", "c"]
    calls = (seen.once("upper", texts, look) for texts in asked)
    failed, *others = await asyncio.gather(*calls, return_exceptions=True)
    assert isinstance(failed, ValueError)
    assert others == [["A", "B"], ["B", "A", "C"]]
    assert batches == [["a", "bad"], ["a", "b"], ["c"]]
