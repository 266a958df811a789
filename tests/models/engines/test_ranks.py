from collections import Counter

from support.pictures import noise
from viscot.models.engine import Message, Picture
from viscot.models.engines.ranks import rank_for


def test_both_passes_on_an_image_go_to_one_rank_and_images_spread_over_all():
    ranks = Counter()
    for seed in range(80):
        first = [Message.user(Picture(noise(40, 30, seed), padded=True), "Where?")]
        second = [
            Message.user(Picture(noise(40, 30, seed), "high"), "What?"),
            Message.user(Picture(noise(9, 9))),
        ]
        assert rank_for(first, 4) == rank_for(second, 4)
        ranks[rank_for(first, 4)] += 1
    assert all(ranks[rank] >= 10 for rank in range(4))


def test_text_is_left_to_the_engines_own_balancing():
    assert rank_for([Message.user("Hello?")], 4) is None
