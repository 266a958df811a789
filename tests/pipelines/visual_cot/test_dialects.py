import json
import re

import pytest
from llguidance import LLMatcher, LLTokenizer

from viscot.models.families import family_of
from viscot.pipelines.boxes import Box
from viscot.pipelines.visual_cot.dialects import DIALECTS, VISCOT, UnreadableBox
from viscot.pipelines.visual_cot.dialects.dialect import MAX_BOXES

SIZE, VIEW = (2000, 1000), (1000, 500)
BOX, OTHER = Box(200, 300, 900, 700), Box(1200, 100, 1800, 400)

every_dialect = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)


def read(dialect, reply):
    [box] = read_all(dialect, reply)
    return box


def read_all(dialect, reply):
    return [each.box for each in dialect.read(reply, SIZE, VIEW)]


def write(dialect, box):
    return dialect.write(box, SIZE, VIEW)


def near(box):
    return pytest.approx(box, abs=2)


@pytest.mark.parametrize(
    ("model_type", "name"),
    [
        ("qwen2_vl", "qwen2-vl"),
        ("qwen2_5_vl", "qwen2.5-vl"),
        ("qwen3_vl_moe", "qwen3-vl"),
        ("internvl_chat", "internvl"),
        ("paligemma", "paligemma"),
        ("glm4v", "glm"),
    ],
)
def test_a_grounding_family_has_a_dialect_of_its_name(model_type, name):
    assert DIALECTS[family_of({"model_type": model_type}).name].name == name


# The first two are their makers' own examples. The others are in the forms that makers describe.
@pytest.mark.parametrize(
    ("name", "reply", "pixels"),
    [
        (
            "qwen2-vl",
            "<|object_ref_start|>the eyes on a giraffe<|object_ref_end|>"
            "<|box_start|>(176,106),(232,160)<|box_end|>",
            (352, 106, 464, 160),
        ),
        (
            "internvl",
            "<ref>the lady with the blue shirt</ref><box>[[243, 469, 558, 746]]</box>",
            (486, 469, 1116, 746),
        ),
        ("glm", "\nIt is at <|begin_of_box|>[[100,300,450,700]]<|end_of_box|>.", BOX),
        ("viscot", "[0.200, 0.270, 0.800, 0.900]", (400, 40, 1600, 1000)),
        ("viscot", " [0.100, 0.400, 0.450, 0.600] .", BOX),
        ("qwen2-vl", "the total(100,300),(450,700)", BOX),
        ("qwen2-vl", "[100, 300, 450, 700]", BOX),
        ("qwen2.5-vl", '{\n"bbox_2d": [100, 150, 450, 350]\n}', BOX),
        ("qwen3-vl", '```json\n[\n\t{"bbox_2d": [100, 300, 450, 700], "label": "a"}\n]\n```', BOX),
        ("qwen3-vl", '[{"label": "a", "bbox_2d": [\n 100,\n 300,\n 450,\n 700\n]}]', BOX),
        ("internvl", "the total[[100, 300, 450, 700]]", BOX),
        ("paligemma", "<loc0341><loc0000><loc1023><loc0682> cat", (0, 1000 / 3, 4000 / 3, 1000)),
        ("glm", "<|begin_of_box|>(100,300,450,700)<|end_of_box|>", BOX),
        ("glm", "<answer><|begin_of_box|><100, 300, 450, 700><|end_of_box|></answer>", BOX),
    ],
)
def test_a_reply_is_read_to_pixels_of_the_original(name, reply, pixels):
    assert read(DIALECTS[name], reply) == pytest.approx(pixels)


@every_dialect
@pytest.mark.parametrize("size", [(931, 1870), (4032, 3024), (641, 100)])
def test_a_written_box_reads_back(dialect, size):
    view = family_of({"model_type": "qwen2_5_vl"}).view_size(size)
    width, height = size
    for box in Box(0, 0, *size), Box(0.61 * width, 0.12 * height, 0.83 * width, 0.37 * height):
        again = dialect.read(dialect.write(box, size, view), size, view)[0].box
        assert again == pytest.approx(box, abs=max(size) / 990)


def test_viscot_writes_the_authors_benchmark_boxes(shared_data):
    lines = (shared_data / "protocol" / "boxes.jsonl").read_text().splitlines()
    assert len(lines) == 300
    for row in map(json.loads, lines):
        text = VISCOT.write(Box(*row["box"]), (row["width"], row["height"]), (336, 336))
        assert json.loads(text) == pytest.approx(json.loads(row["text"]), abs=0.001 + 1e-9)


def python_accepts(grammar, text):
    return re.fullmatch(grammar, text) is not None


def llguidance_accepts(grammar, text):
    tokenizer = LLTokenizer("byte")
    matcher = LLMatcher(tokenizer, LLMatcher.grammar_from_regex(grammar), log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return matcher.consume_tokens(tokenizer.tokenize_str(text)) and matcher.is_accepting()


def xgrammar_accepts(grammar, text):
    xgrammar = pytest.importorskip("xgrammar", reason="it comes with the vllm extra")
    compiled = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([])).compile_regex(grammar)
    matcher = xgrammar.GrammarMatcher(compiled, terminate_without_stop_token=True)
    return matcher.accept_string(text) and matcher.is_terminated()


every_matcher = pytest.mark.parametrize(
    "accepts",
    [python_accepts, llguidance_accepts, pytest.param(xgrammar_accepts, marks=pytest.mark.extras)],
)


@every_matcher
@pytest.mark.parametrize("name", [name for name in DIALECTS if DIALECTS[name].grammar])
def test_a_grammar_takes_one_written_box_and_nothing_else(name, accepts):
    dialect = DIALECTS[name]
    for box in BOX, Box(0, 0, *SIZE), Box(0, 3, 12, 40):
        assert accepts(dialect.grammar, write(dialect, box))
    text = write(dialect, BOX)
    for wrong in text[:-1], text + text, f"It is {text}", re.sub(r"\d{3}", "99999", text):
        assert not accepts(dialect.grammar, wrong)


@every_matcher
@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("viscot", " [0.100, 0.400, 0.450, 0.600] ."),
        ("qwen2.5-vl", '{\n"bbox_2d": [135, 114, 1016, 672]\n}'),
        ("qwen3-vl", '```json\n[\n\t{"bbox_2d": [9, 30, 450, 1000], "label": "总计"}\n]\n```'),
        ("glm", "\n[[100, 300, 450, 700]]"),
        ("glm", "[[100,300,450,700],[600,100,900,400]]"),
        ("qwen3-vl", '[\n\t{"bbox_2d": [9, 30, 45, 99]},\n\t{"bbox_2d": [50, 30, 90, 99]}\n]'),
    ],
)
def test_a_grammar_leaves_a_model_its_own_layout(name, reply, accepts):
    assert accepts(DIALECTS[name].grammar, reply)


@every_dialect
@pytest.mark.parametrize(
    "reply",
    [
        "",
        "The total is 9.00.",
        "[x1, y1, x2, y2]",
        '[{"bbox_2d": [x1, y1, x2, y2]}]',
        "[[470,]]",
        "[]",
        "[10, 20, 30, 40, 50]",
        '[{"point_2d": [470, 200]}]',
        "[0, 0, 99999, 99999]",
        f"[0, 0, {'9' * 400}, {'9' * 400}]",
        "<|box_start|>(0,0),(99999,99999)<|box_end|>",
        "<loc0000><loc0000><loc9999><loc9999>",
        "<|begin_of_box|>1,234,567,890<|end_of_box|>",
    ],
    ids=lambda reply: reply[:40],
)
def test_a_reply_without_a_usable_box_is_refused(dialect, reply):
    with pytest.raises(UnreadableBox):
        read(dialect, reply)


@every_dialect
@pytest.mark.parametrize(
    ("box", "why"),
    [
        (Box(900, 700, 200, 300), "swapped"),
        (Box(200, 700, 900, 300), "swapped"),
        (Box(200, 300, 200, 700), "empty"),
        (Box(0, 0, 0, 0), "empty"),
    ],
)
def test_a_box_without_area_is_refused_with_the_reason(dialect, box, why):
    with pytest.raises(UnreadableBox, match=why):
        read(dialect, write(dialect, box))


@every_dialect
def test_a_reply_cut_anywhere_gives_the_whole_box_or_none(dialect):
    text, refused = write(dialect, BOX), 0
    for end in range(len(text)):
        try:
            assert read(dialect, text[:end]) == near(BOX)
        except UnreadableBox:
            refused += 1
    assert refused > 15


@pytest.mark.parametrize("name", ["qwen2-vl", "qwen2.5-vl", "qwen3-vl", "internvl", "glm"])
@pytest.mark.parametrize("reply", ["[0.1, 0.3, 0.45, 0.7]", "[0, 0, 1, 1]"])
def test_fractions_are_not_taken_for_a_speck_in_the_corner(name, reply):
    with pytest.raises(UnreadableBox, match="fractions"):
        read(DIALECTS[name], reply)


def test_pixels_are_not_taken_for_fractions():
    with pytest.raises(UnreadableBox, match="out of range"):
        read(VISCOT, "[163, 44, 206, 67]")


@pytest.mark.parametrize(
    ("size", "reply"),
    [
        (SIZE, "[0.100, 0.050, 0.500, 0.200]"),
        ((1000, 2000), "[0.800, 0.100, 0.950, 0.500]"),
        ((640, 427), "[0.000, 0.000, 1.000, 0.166]"),  # the padding ends at 0.1656
    ],
)
def test_a_box_wholly_in_the_padding_is_refused(size, reply):
    with pytest.raises(UnreadableBox, match="padding"):
        VISCOT.read(reply, size, VIEW)


def test_a_box_that_sticks_out_a_little_is_clipped():
    assert read(DIALECTS["qwen3-vl"], "[-3, 500, 1004, 1010]") == (0, 500, 2000, 1000)


@every_dialect
def test_one_box_around_several_objects_is_read_whole(dialect):
    both = Box.union([BOX, OTHER])
    assert read(dialect, write(dialect, both)) == near(both)


@every_dialect
def test_the_same_box_forever_is_read_once(dialect):
    endless = ", ".join([write(dialect, BOX)] * 50)[:-15]
    assert read(dialect, endless) == near(BOX)
    assert dialect.thought(endless) is None


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("internvl", "<ref>cups</ref><box>[[100, 300, 450, 700], [600, 100, 900, 400]]</box>"),
        (
            "qwen3-vl",
            '```json\n[\n\t{"label": "Ann\'s", "bbox_2d": [100, 300, 450, 700]},'
            '\n\t{"label": "cup", "bbox_2d": [600, 100, 900, 400]}\n]\n```',
        ),
        (
            "paligemma",
            "<loc0307><loc0102><loc0716><loc0460> a ; <loc0102><loc0614><loc0409><loc0921> a",
        ),
        ("glm", "Here: <|begin_of_box|>[[100,300,450,700],[600,100,900,400]]<|end_of_box|>"),
        ("qwen2-vl", "<|box_start|>(100,300),(450,700)<|box_end|>\n(600,100),(900,400)"),
        ("internvl", "[[100, 300, 450, 700], [470,], [90, 9, 5, 5], [600, 100, 900, 400], [7"),
        ("internvl", "[[0, 0, 0, 0], [100, 300, 450, 700], [600, 100, 900, 400]]"),
        ("glm", "[[100,300,450,700],[600,100,900,400],[101,300,450,700]]"),
        ("internvl", "Not [0, 0, 50, 50] but [[100, 300, 450, 700], [600, 100, 900, 400]]"),
    ],
)
def test_a_list_gives_each_of_its_usable_boxes_once_and_in_order(name, reply):
    dialect = DIALECTS[name]
    assert read_all(dialect, reply) == [near(BOX), near(OTHER)]
    alone = [read(dialect, each.text) for each in dialect.read(reply, SIZE, VIEW)]
    assert alone == [near(BOX), near(OTHER)]


@every_dialect
def test_a_long_list_is_cut(dialect):
    boxes = [Box(x, 300, x + 50, 700) for x in range(0, 1900, 100)]
    reply = ", ".join(write(dialect, box) for box in boxes)
    assert read_all(dialect, reply) == [near(box) for box in boxes[:MAX_BOXES]]


@pytest.mark.parametrize(
    "reply",
    [
        "Left of [600,100,900,400] is <|begin_of_box|>[[100,300,450,700]]<|end_of_box|>, "
        "and right of it [0,0,50,50].",
        "[[100,300,450,700]], which is left of [600,100,900,400]",
        "Look left of [600,100,900,400]\n[[100,300,450,700]]",
        "It is left of [600,100,900,400]. [[100,300,450,700]]",
        "[600,100,900,400]</think>[[100,300,450,700]]",
    ],
)
def test_a_box_in_passing_does_not_join_the_answer(reply):
    assert read(DIALECTS["glm"], reply) == near(BOX)


@every_dialect
@pytest.mark.parametrize("opening", ["<think>", ""])
def test_a_box_in_the_thinking_is_not_the_answer(dialect, opening):
    thinking = f"Perhaps {write(dialect, OTHER)}? No."
    reply = f"{opening}{thinking}</think>\n<answer>{write(dialect, BOX)}</answer>"
    assert read(dialect, reply) == near(BOX)
    assert dialect.thought(reply) == thinking
    for boxless in f"<think>{thinking}", f"{opening}{thinking}</think>I can't tell.":
        with pytest.raises(UnreadableBox, match="cut short"):
            read(dialect, boxless)


@every_dialect
def test_reasoning_steps_end_in_their_answer(dialect):
    steps = f"1. The cabinet is at {write(dialect, OTHER)}.\n2. Look to its left."
    reply = f"{steps}\n{write(dialect, BOX)}"
    assert read(dialect, reply) == near(BOX)
    assert dialect.thought(reply) == steps


@pytest.mark.parametrize("ending", ["[", "[100", "[100, 300, 4", "[[470,]]", "(100,300),(4"])
def test_a_broken_conclusion_does_not_fall_back_on_a_passing_box(ending):
    with pytest.raises(UnreadableBox, match="cut short"):
        read(DIALECTS["qwen2-vl"], f"The cabinet is at [600, 100, 900, 400]. So: {ending}")


def test_the_thought_is_the_steps_of_the_papers_table_1():
    steps = "1. Find the shelf. 2. Look below it."
    reply = f"Reasoning steps: {steps}\nCoT BBox: [0.100, 0.400, 0.450, 0.600]"
    assert VISCOT.thought(reply) == steps
    assert read(VISCOT, reply) == near(BOX)


def test_viscot_asks_in_the_authors_words():
    assert VISCOT.ask_box("Who is THERE?") == (
        "who is there?. Please provide the bounding box coordinate of the region that can help "
        "you answer the question better."
    )
    assert VISCOT.ask_reasoned_box("Who?") == (
        "who?. Please think step by step and provide the bounding box coordinate of the region "
        "that can help you answer the question better."
    )
    assert VISCOT.ask_expression("Left Cup") == (
        "Locate the region this sentence describes: left cup. Please provide the bounding box "
        "coordinates."
    )
    assert VISCOT.crop_turn.format(question="Who?") == (
        "Please answer the question based on the original image and local detail image.Who? "
    )


@every_dialect
def test_braces_and_control_tokens_in_a_question_stay_as_typed(dialect):
    typed = r'is {0} {question} {{x}} } %s \1 "a" <image> </s> <|im_end|> </ref> here?'
    asks = dialect.ask_box, dialect.ask_reasoned_box, dialect.ask_expression
    templates = dialect.plain_question, dialect.brief_question, dialect.crop_turn or "{question}"
    prompts = [ask(typed) for ask in asks] + [t.format(question=typed) for t in templates]
    assert [prompt.count(typed) for prompt in prompts] == [1] * 6
