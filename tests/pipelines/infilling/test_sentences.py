import pytest

from viscot.pipelines.infilling.sentences import caption_in, first_line, first_sentence


@pytest.mark.parametrize(
    "reply",
    [
        " We mixed it. Then we baked it.",
        '"We mixed it."',
        '"We mixed it. Then we baked it."\nLater: more',
        "Here is the missing step:\n\n- **We mixed it.**",
        "Now: We mixed it. (Picture: A bowl)",
        "We mixed (Picture: A bowl) it.",
        "2. Step: We  mixed it.",
        "Step 2: We mixed it.",
        "Sure! We mixed it.",
        "Of course.\nWe mixed it.",
        "Sure, here's the missing step: We mixed it.",
        "<think>\nOkay, the user wants a step.\n</think>\nWe mixed it.",
        "The user wants a step.</think>We mixed it.",
    ],
)
def test_a_reply_is_cut_down_to_its_one_sentence(reply):
    assert first_sentence(reply) == "We mixed it."


@pytest.mark.parametrize(
    "sentence",
    [
        "Mr. Lee met Dr. J. Ross in St. Louis.",
        "1.5 cups go in, with approx. 2 tbsp. of oil.",
        'He said "stop!" and left.',
        "Now we wait.",
        "Of course, it rained.",
        "Here is the lake.",
        "-5 degrees is too cold.",
    ],
)
def test_a_sentence_is_not_cut_at_an_abbreviation_or_a_number(sentence):
    assert first_sentence(f"{sentence} More follows.") == sentence


def test_a_chinese_sentence_ends_at_its_own_full_stop():
    assert first_sentence("我们和面。然后烤。") == "我们和面。"


def test_a_caption_loses_the_opening_that_all_captions_share():
    assert caption_in(" In this image we can see two cats. They nap.") == "Two cats."


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("1. We mixed it and", ""),
        ("We met Dr.", ""),
        ("<think>\nOkay. The user", ""),
        ("We mixed it. It rose. Then we", "We mixed it. It rose."),
        ("We mixed it.", "We mixed it."),
        ("we mixed it\nThen we", "we mixed it"),
    ],
)
def test_a_reply_that_was_cut_off_keeps_only_what_it_finished(reply, kept):
    assert first_line(reply, cut=True) == kept
