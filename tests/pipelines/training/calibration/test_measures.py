import pytest

from viscot.pipelines.boxes import Box
from viscot.pipelines.training.calibration.measures import (
    BoxScores,
    Placed,
    box_scores,
    hits,
    position_only,
    variety,
)

SIZE = (800, 1600)  # cells of 100 × 200
TOP, FOOT = Box(0, 0, 300, 50), Box(500, 1500, 700, 1550)


@pytest.mark.parametrize(
    ("centre", "expected"), [((299, 199), True), ((301, 10), False), ((10, 201), False)]
)
def test_a_hit_is_a_centre_in_a_cell_that_touches_the_truth(centre, expected):
    assert hits(Box.around(*centre, 2, 2), Placed(TOP, SIZE)) is expected


def test_a_missing_box_is_a_miss():
    truths = [Placed(box, SIZE) for box in (TOP, FOOT, TOP, TOP)]
    scores = box_scores([TOP, Box(590, 1410, 610, 1420), FOOT, None], truths)
    assert scores == BoxScores(4, 0.5, 0.25, pytest.approx(2 / 3))


def test_the_same_box_on_images_of_any_size_has_no_variety():
    same = [Placed(TOP, SIZE), Placed(Box(0, 0, 151, 25), (400, 800)), Placed(TOP, SIZE)]
    assert variety(same) == variety([]) == 0
    assert variety([*same, Placed(FOOT, SIZE)]) == 0.25


def test_the_position_only_box_is_chosen_without_the_boxes_that_it_is_scored_on():
    known = [Placed(box, SIZE) for box in (TOP, TOP, FOOT)]
    truths = [Placed(box, SIZE) for box in (TOP, FOOT, FOOT, FOOT)]
    assert position_only(known, truths) == BoxScores(4, 0.25, 0.25, 0)
