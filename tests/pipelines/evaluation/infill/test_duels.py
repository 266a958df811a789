from collections import Counter

import pytest

from support.infilling import visual
from support.scripted import ScriptedEngine
from viscot.pipelines.evaluation.infill.duels import duel, read_winner


async def results(script, entries):
    judge = ScriptedEngine(script)
    duels = [
        await duel(lambda call: call(), judge, "texts", ["a", None], entries, "cot", "novelty", n)
        for n in range(40)
    ]
    return Counter(each.result for each in duels)


@pytest.mark.parametrize(
    ("said", "winner"),
    [
        ("winner: A", "a"),
        ("B repeats less.\n**Winner:** B.", "b"),
        ("Winner: a tie", "tie"),
        ("Tie.", "tie"),
        ("B", "b"),
        ("A good story has a middle.", None),
        ("winner: both", None),
        ('"winner: A", "winner: B" or "winner: tie"', None),
    ],
)
def test_only_one_clear_winner_is_read(said, winner):
    assert read_winner(said) == winner


async def test_a_fair_judges_choice_survives_the_shuffle():
    def fair(call):
        return "winner: A" if 'A: "good"' in call.text else "winner: B"

    assert await results(fair, ("good", "bad")) == {"win": 40}
    assert await results(fair, ("bad", "good")) == {"lose": 40}


async def test_images_are_shuffled_with_their_letters():
    def likes_red(call):
        return "A" if call.pictures[0].image.getpixel((0, 0))[0] else "B"

    assert await results(likes_red, (visual("red"), visual("blue"))) == {"win": 40}


async def test_a_judge_that_always_takes_the_first_favours_neither_side():
    counts = await results(lambda call: "winner: A", ("ours", "theirs"))
    assert min(counts["win"], counts["lose"]) >= 12


async def test_equal_entries_tie_and_an_unreadable_reply_is_no_result():
    assert await results(lambda call: "winner: A", ("same", "same")) == {"tie": 40}
    assert await results(lambda call: "Hard to say.", ("ours", "theirs")) == {None: 40}
