"""A sequence's focus, and the passages that are written from the filled one."""

from dataclasses import replace

import pytest

from support.gaps import BREAD, FLOUR, STORY, codes, run, saying
from support.infilling import (
    scripted_models,
    visual,
    writing,
)
from support.scripted import ScriptedEngine
from viscot.models.engine import Completion
from viscot.models.errors import EngineError
from viscot.pipelines.infilling import Step


def summarising(*summaries):
    replies, rest = iter(summaries), writing()
    return lambda call: next(replies) if call.text.startswith("- ") else rest(call)


async def test_the_focus_comes_from_the_summary_with_the_highest_summed_log_probability():
    writer = ScriptedEngine(summarising("One two three.", "Four five.", ""))
    result = await run(scripted_models(writer=writer), Step(FLOUR, visual("red")), BREAD, depth=0)
    assert f"- {FLOUR} (Picture: A red picture)" in writer.calls[0].text
    assert [one.logprob for one in result.foveation.candidates] == pytest.approx([-0.3, -0.2, None])
    assert result.foveation.summary == writer.calls[-1].text == "Four five."
    assert result.foveation.focus == "the focus"


async def test_a_focus_that_runs_on_is_cut_to_its_first_clause():
    writer = ScriptedEngine(lambda call: "a sunny city" + ", and more" * 20)
    assert (await run(scripted_models(writer=writer), depth=0)).foveation.focus == "a sunny city"


async def test_a_long_summary_or_passage_is_finished_and_an_endless_one_is_an_error():
    long = "We " + "mixed and " * 55 + "baked."
    models = scripted_models(writer=ScriptedEngine(lambda call: long))
    result = await run(models, depth=0, task="story")
    assert result.foveation.summary == result.foveation.focus == long
    assert result.output.splitlines() == [long, long]
    with pytest.raises(EngineError, match="wrote no summary"):
        await run(scripted_models(writer=ScriptedEngine(lambda call: "and " * 300)), depth=0)


async def test_a_writer_without_log_probabilities_gives_its_greedy_summary_and_a_warning():
    class Silent(ScriptedEngine):
        async def generate(self, messages, decoding):
            async for output in super().generate(messages, decoding):
                if isinstance(output, Completion):
                    yield replace(output, tokens=())

    writer = Silent(summarising("One two three.", "Four.", "Five."))
    result = await run(scripted_models(writer=writer), depth=0)
    assert (result.foveation.summary, codes(result)) == ("One two three.", ["no_logprobs"])


async def test_each_passage_of_a_story_sees_the_earlier_ones_and_its_new_steps():
    models = saying("Cats nap.")
    result = await run(models, depth=1, images="none", task="story")
    first, second = (call.text for call in models.writer.calls[-2:])
    assert first.startswith("Summary: The summary.\nTopic: the focus\n")
    assert first.endswith(f"- {FLOUR}\n- Cats nap.")
    assert result.output == f"Passage {len(first)}.\nPassage {len(second)}."
    assert f"Story so far: Passage {len(first)}.\n" in second


async def test_a_passage_that_repeats_the_story_so_far_is_written_again_without_it():
    def script(call):
        is_fresh_start = "(nothing yet)" in call.text and call.text.endswith(BREAD)
        return "We ate it all." if is_fresh_start else "We went to the mill."

    async def told(**options):
        models = scripted_models(writer=ScriptedEngine(script))
        return (await run(models, depth=0, images="none", task="story", **options)).output

    assert await told() == "We went to the mill.\nWe ate it all."
    assert await told(reject_copies=False) == "We went to the mill.\nWe went to the mill."


async def test_each_instruction_sees_the_new_steps_on_both_sides_and_no_others():
    models = saying("Cats nap.", "Dogs bark.")
    result = await run(models, *STORY[:3], depth=1, text_candidates=1, task="instructions")
    asked = [call.text for call in models.writer.calls[-3:]]
    assert [("Cats" in text, "Dogs" in text) for text in asked] == [
        (True, False), (True, True), (False, True),
    ]  # fmt: skip
    assert len(result.output.splitlines()) == 3
