import pytest

from viscot.pipelines.boxes import Box


def test_iou_is_shared_area_over_joint_area():
    assert Box(0, 0, 2, 2).iou(Box(1, 1, 3, 3)) == pytest.approx(1 / 7)
    assert Box(0, 0, 1, 1).iou(Box(5, 5, 6, 6)) == 0
    assert Box(0, 0, 0, 0).iou(Box(0, 0, 0, 0)) == 0


def test_a_box_outside_the_image_has_no_area_once_clipped():
    assert Box(-5, 2, 30, 8).clipped((20, 10)) == (0, 2, 20, 8)
    assert Box(30, 30, 40, 40).clipped((20, 10)).area == 0


def test_edges_snap_to_the_nearest_pixel_and_a_sliver_keeps_one():
    assert Box(0.9, 1.1, 2.1, 2.9).pixels() == (1, 1, 2, 3)
    assert Box(9.7, 0.1, 10, 0.2).pixels() == (9, 0, 10, 1)
