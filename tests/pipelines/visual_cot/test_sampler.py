import json
import random

import pytest

from viscot.pipelines.boxes import Box
from viscot.pipelines.visual_cot import Sampler
from viscot.pipelines.visual_cot.dialects import VISCOT


def test_all_300_regions_agree_with_the_authors_sampler(shared_data):
    lines = (shared_data / "protocol" / "boxes.jsonl").read_text().splitlines()
    assert len(lines) == 300
    for row in map(json.loads, lines):
        size = row["width"], row["height"]
        box = VISCOT.frame.to_box(json.loads(row["text"]), size, size)
        assert Sampler().region(box, size, 224) == pytest.approx(row["region"], abs=2), row


@pytest.mark.parametrize(
    ("expand", "center", "region"),
    [
        (False, False, (0, 0, 60, 45)),
        (False, True, (0, 0, 60, 60)),
        (True, False, (0, 0, 142, 127)),
        (True, True, (0, 0, 224, 224)),
    ],
)
def test_the_two_switches_of_table_5(expand, center, region):
    assert Sampler(None, expand, center).region(Box(0, 10, 60, 20), (800, 600), 224) == region


@pytest.mark.parametrize("expand", [True, False])
@pytest.mark.parametrize("center", [True, False])
def test_a_region_is_inside_the_image_holds_the_box_and_is_square_where_it_can_be(expand, center):
    rng = random.Random(0)
    for _ in range(3000):
        width, height = size = tuple(round(10 ** rng.uniform(0, 3.7)) for _ in "xy")
        (x0, x1), (y0, y1) = (sorted(rng.uniform(0, side) for _ in "01") for side in size)
        box, least = Box(x0, y0, x1, y1), rng.choice([1, 224, 336, 512])

        region = Sampler(least, expand, center).region(box, size, 7)

        assert Box(0, 0, width, height).holds(region)
        whole = Box(*box.pixels())
        assert region.holds(whole)
        side = max(whole.width, whole.height, least if expand else 1)
        if center:
            assert (region.width, region.height) == (min(side, width), min(side, height))
        else:
            assert max(region.width, region.height) <= side
