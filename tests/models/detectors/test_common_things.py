"""A tiny random DETR, which is made to see its second label everywhere."""

import pytest
from PIL import Image

from support.detecting import ScriptedDetector
from support.tiny_detectors import saved_detr
from viscot.models.detectors.common_things import CommonThingsFirst
from viscot.pipelines.boxes import Box


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved_detr(tmp_path_factory.mktemp("detr"))


async def test_it_answers_for_the_things_on_its_list_and_passes_the_others_on(folder):
    others = ScriptedDetector({"red bus": [((1, 2, 3, 4), 0.5)], "dog": [((1, 2, 3, 4), 0.5)]})
    detector, image = CommonThingsFirst(folder, others, "cpu"), Image.new("RGB", (3000, 2000))

    [bus] = await detector.detect(image, "Buses")  # its four queries box the same place
    assert Box(*bus.edges).iou(Box(750, 500, 2250, 1500)) > 0.8
    assert await detector.detect(image, "dog") == []
    assert [each.edges for each in await detector.detect(image, "red bus")] == [(1, 2, 3, 4)]
    assert others.asked == ["red bus"]
