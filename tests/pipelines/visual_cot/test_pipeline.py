import numpy as np
import pytest

from support.pictures import grain, noise
from support.scripted import BOX, ScriptedEngine, box_then
from viscot.models.engine import Capability, Decoding, Delta, Message, Picture, Usage
from viscot.models.errors import InputError
from viscot.models.families import family_of
from viscot.pipelines.boxes import Box
from viscot.pipelines.events import result_of
from viscot.pipelines.visual_cot import (
    Answer,
    Options,
    Step,
    VisionModel,
    answer,
    ask,
    converse,
    locate,
)

IMAGE = grain(1000, 600)
SMOLVLM = family_of({"model_type": "idefics3"})
BOX_REQUEST = (
    "Please provide the bounding box coordinate of the region that can help you answer the "
    "question better."
)


def smolvlm(attention=True):
    weights = np.zeros((8, 8))
    weights[6, 1] = 1  # low on the left
    capabilities = [Capability.IMAGES, *([Capability.ATTENTION] if attention else [])]
    return ScriptedEngine(
        family=SMOLVLM, capabilities=capabilities, attention=weights, logprob=lambda call: -1
    )


async def asked(engine, question="What is the Total?", **options):
    return await result_of(ask(VisionModel.of(engine), IMAGE, question, Options(**options)), Answer)


async def chatted(engine, messages, **options):
    events = converse(VisionModel.of(engine), messages, Options(brief=False, **options))
    return await result_of(events, Answer)


def shape(call):
    """A call's turns, with each picture as its size."""
    return [
        (turn.role, *(part if isinstance(part, str) else part.image.size for part in turn.parts))
        for turn in call.messages
    ]


async def test_the_two_passes_use_the_authors_prompts():
    engine = ScriptedEngine()
    result = await asked(engine)

    first, second = map(shape, engine.calls)
    assert first == [("user", (1000, 600), f"what is the total?. {BOX_REQUEST}")]
    assert second == [
        ("user", (1000, 600), "What is the Total?"),
        ("assistant", BOX),
        (
            "user",
            (224, 224),
            "Please answer the question based on the original image and local detail image."
            "What is the Total? ",
        ),
    ]
    [step] = result.steps
    assert (step.box, step.region) == ((500, 300, 600, 350), (438, 213, 662, 437))
    assert engine.calls[1].pictures[1].image.tobytes() == IMAGE.crop(step.region).tobytes()
    assert (result.text, result.confidence) == ("9.00", pytest.approx(np.exp(-0.1)))
    assert result.usage == Usage(74 + 138, 0, 4 + 1, 64 + 128)


async def test_a_model_sees_the_padded_square_that_its_box_is_read_on():
    engine = ScriptedEngine()
    await asked(engine)
    await asked(engine, locator="none")
    sizes = [call.pictures[0].view(engine.family).size for call in engine.calls]
    assert sizes == [(768, 768), (768, 768), (991, 594)]


async def test_pass_1_is_greedy_and_constrained_whatever_the_answer_is():
    engine, decoding = ScriptedEngine(), Decoding(5, temperature=1, stop=(",",), cache_salt="arm")
    await asked(engine, decoding=decoding)
    first = engine.calls[0].decoding
    assert (first.temperature, first.stop, first.cache_salt) == (0, (), "arm")
    assert first.regex
    assert engine.calls[1].decoding == decoding


@pytest.mark.parametrize(
    "written",
    ["9.00", "[0.1, 0.2, 0.3", "[0.000, 0.000, 0.000, 0.000]", "[0.100, 0.010, 0.900, 0.150]"],
    ids=["no box", "cut short", "empty", "in the padding"],
)
async def test_an_unusable_box_gives_a_one_pass_answer_and_a_warning(written):
    engine = ScriptedEngine(box_then("9.00", written))
    result = await asked(engine)
    assert (result.text, result.steps) == ("9.00", ())
    assert [warning.code for warning in result.warnings] == ["unreadable_box"]
    assert shape(engine.calls[1]) == [("user", (1000, 600), "What is the Total?")]


async def test_a_model_that_writes_no_boxes_is_located_by_its_attention():
    engine = smolvlm()
    [step] = (await asked(engine)).steps
    assert (step.locator, step.box) == ("attention", (125, 450, 250, 525))
    assert step.region == (0, 88, 600, 600)
    assert shape(engine.calls[1]) == [
        ("user", (1000, 600), (600, 512), "What is the Total?\nGive a very brief answer.")
    ]


async def test_a_rambling_models_brief_answer_ends_with_its_line_unless_it_has_a_format():
    engine, any_object = smolvlm(), Decoding(json_schema={"type": "object"})
    await asked(engine, locator="none")
    await asked(engine, locator="none", decoding=any_object)
    await asked(engine, locator="none", brief=False)
    assert [call.decoding.stop for call in engine.calls] == [("\n",), (), ()]


async def test_without_attention_auto_searches_and_attention_is_refused():
    [step] = (await asked(smolvlm(attention=False))).steps
    assert step.locator == "search"
    with pytest.raises(InputError, match=r"does not support attention\. Use the locator"):
        await asked(smolvlm(attention=False), locator="attention")


async def test_the_paper_preset_pins_the_method_on_any_model():
    engine = smolvlm()
    [step] = (await asked(engine, preset="paper")).steps
    assert (step.locator, step.region.width) == ("generate", 224)
    assert [turn.role for turn in engine.calls[1].messages] == ["user", "assistant", "user"]


async def test_a_given_box_is_clipped_and_written_as_if_the_model_had():
    engine = ScriptedEngine()
    [step] = (await asked(engine, box=Box(900, -50, 1200, 100), locator="center")).steps
    assert (step.locator, step.box) == ("given", (900, 0, 1000, 100))
    assert [shape(call)[1] for call in engine.calls] == [
        ("assistant", "[0.900, 0.200, 1.000, 0.300]")
    ]


async def test_the_ablations_need_no_first_pass():
    async def box(locator, seed=None):
        engine = ScriptedEngine()
        steps = (await asked(engine, locator=locator, decoding=Decoding(seed=seed))).steps
        assert len(engine.calls) == 1
        return steps[0].box if steps else None

    assert await box("none") is None
    assert await box("center") == (250, 150, 750, 450)
    assert await box("random", 1) == await box("random", 1) != await box("random", 2)


async def test_high_detail_is_for_the_whole_image_in_the_answering_pass():
    engine = ScriptedEngine()
    await asked(engine, detail="high")
    assert [[p.detail for p in call.pictures] for call in engine.calls] == [
        ["low"],
        ["high", "low"],
    ]


async def test_reasoning_steps_come_back_as_the_thought():
    engine = ScriptedEngine(box_then("9.00", f"1. Find the total. {BOX}"))
    [step] = (await asked(engine, reasoning=True)).steps
    assert "Please think step by step and provide the bounding box" in engine.calls[0].text
    assert (engine.calls[0].decoding.regex, step.thought) == (None, "1. Find the total.")
    with pytest.raises(InputError, match="Reasoning steps are written while locating"):
        await asked(engine, reasoning=True, locator="none")


async def test_a_box_in_reasoning_that_was_cut_short_is_not_taken():
    result = await asked(ScriptedEngine(box_then("9", f"Not {BOX}" + " hm" * 600)), reasoning=True)
    assert (result.steps, result.warnings[0].code) == ((), "unreadable_box")


async def test_a_referring_expression_has_its_own_prompt():
    engine, messages = ScriptedEngine(), [Message.user(Picture(IMAGE), "The Red Cup")]
    found = await locate(VisionModel.of(engine), messages, Options(), is_expression=True)
    assert found.step.box == (500, 300, 600, 350)
    assert [call.text for call in engine.calls] == [
        "Locate the region this sentence describes: the red cup. Please provide the bounding box "
        "coordinates."
    ]


@pytest.mark.parametrize(
    ("written", "brief", "text"),
    [
        (" 9.00.\n", True, "9.00"),
        ("Sdn. Bhd. of Ipoh", True, "Sdn. Bhd. of Ipoh"),
        ("Wait...", True, "Wait..."),
        (" It is 9. ", False, "It is 9."),
        (" \n", True, ""),
    ],
)
async def test_the_stream_is_the_step_then_tokens_that_add_up_to_the_answer(written, brief, text):
    model = VisionModel.of(ScriptedEngine(box_then(written)))
    step, *deltas, result = [e async for e in ask(model, IMAGE, "Total?", Options(brief=brief))]
    assert isinstance(step, Step)
    assert all(isinstance(delta, Delta) for delta in deltas)
    assert "".join(delta.text for delta in deltas) == result.text == text


async def test_an_answer_that_is_cut_short_says_so():
    result = await asked(ScriptedEngine(box_then("a b c")), decoding=Decoding(max_tokens=2))
    assert (result.text, result.warnings[0].code) == ("a b", "answer_cut_short")


async def test_a_follow_up_zooms_anew_into_the_earlier_image():
    engine = smolvlm()
    history = [
        Message.system("Be kind."),
        Message.user("What is this?", Picture(IMAGE)),
        Message.assistant("A receipt."),
    ]
    await chatted(engine, [*history, Message.user("And the {total}?")])
    assert shape(engine.calls[1]) == [
        ("system", "Be kind."),
        ("user", (1000, 600), "What is this?"),
        ("assistant", "A receipt."),
        ("user", (600, 512), "And the {total}?"),
    ]


async def test_each_of_several_images_is_located_alone():
    engine, other = smolvlm(), grain(900, 600)
    messages = [Message.user(Picture(IMAGE), Picture(other), "Which costs more?")]

    result = await chatted(engine, messages)

    assert [step.image_index for step in result.steps] == [0, 1]
    assert [[p.image for p in call.pictures] for call in engine.calls[:2]] == [[IMAGE], [other]]
    assert shape(engine.calls[2])[0][3:] == (
        *("A detail of image 1:", (600, 512), "A detail of image 2:", (540, 512)),
        "Which costs more?",
    )


async def test_labels_stay_with_their_pictures():
    engine, before, after = ScriptedEngine(), Picture(IMAGE), Picture(noise(30, 20))
    await chatted(engine, [Message.user("Before:", before, "What changed?", after)], locator="none")
    await chatted(engine, [Message.user("What changed?", before, after)], locator="none")
    labelled, plain = (shape(call)[0] for call in engine.calls)
    assert labelled[:5] == ("user", "Before:", (1000, 600), "What changed?", (30, 20))
    assert plain == ("user", (1000, 600), (30, 20), "What changed?")


async def test_the_box_request_honours_its_parameters_or_refuses_them():
    messages = [Message.user(Picture(IMAGE), f"Total? {BOX_REQUEST}")]
    stopped = await chatted(ScriptedEngine(), messages, max_zooms=0, decoding=Decoding(stop=(",",)))
    assert stopped.text == "[0.500"
    for decoding, param in ((Decoding(3), "max_tokens"), (Decoding(regex="a"), "response_format")):
        with pytest.raises(InputError) as caught:
            await chatted(ScriptedEngine(), messages, decoding=decoding)
        assert caught.value.param == param


async def test_a_question_is_about_its_own_image_unless_another_is_picked():
    turn = [Message.user(Picture(IMAGE), "Total?"), Message.assistant("9")]
    messages = [*turn, Message.user(Picture(noise()), "And here?")]

    async def zoomed(**options):
        return [step.image_index for step in (await chatted(smolvlm(), messages, **options)).steps]

    assert (await zoomed(), await zoomed(image_index=0)) == ([1], [0])
    with pytest.raises(InputError, match="no image 2"):
        await zoomed(image_index=2)


async def test_a_text_only_chat_takes_one_pass():
    engine = ScriptedEngine()
    result = await result_of(
        answer(VisionModel.of(engine), [Message.user("Hi")], Options()), Answer
    )
    assert (result.steps, result.warnings, shape(engine.calls[0])) == ((), (), [("user", "Hi")])


async def test_a_model_that_takes_one_image_is_shown_the_crop_alone():
    engine = ScriptedEngine(family=family_of({"model_type": "paligemma"}))
    await asked(engine, box=Box(0, 0, 10, 10))
    assert shape(engine.calls[0]) == [("user", (224, 224), "answer en What is the Total?")]


@pytest.mark.parametrize(
    ("make", "reply"), [(ScriptedEngine, BOX), (smolvlm, "[0.125, 0.650, 0.250, 0.725]")]
)
async def test_the_papers_box_request_gets_the_box_and_the_crop_is_not_zoomed_again(make, reply):
    first = [Message.user(Picture(IMAGE), f"What is the total? {BOX_REQUEST}")]
    assert (await chatted(make(), first)).text == reply

    second = [*first, Message.assistant(reply), Message.user(Picture(noise()), "Now answer.")]
    result = await chatted(make(), second)
    assert (result.text, result.steps) == ("9.00", ())


def test_a_named_dialect_overrides_the_familys():
    engine = ScriptedEngine(family=SMOLVLM)
    assert not VisionModel.of(engine).writes_boxes
    model = VisionModel.of(engine, "qwen3-vl")
    assert (model.dialect.name, model.writes_boxes) == ("qwen3-vl", True)
