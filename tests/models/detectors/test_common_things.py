"""A tiny random DETR, which is made to see its second label everywhere."""

import pytest
import torch
import transformers as hf
from PIL import Image

from support.detecting import ScriptedDetector
from viscot.models.detectors.common_things import CommonThingsFirst
from viscot.pipelines.boxes import Box


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    backbone = hf.ResNetConfig(
        embedding_size=8, hidden_sizes=[8], depths=[1], out_features=["stage1"]
    )
    sizes = {
        f"{half}_{name}": size
        for half in ("encoder", "decoder")
        for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 16))
    }
    labels = {0: "dog", 1: "bus"}
    config = hf.DetrConfig(
        backbone_config=backbone, d_model=16, num_queries=4, id2label=labels, **sizes
    )
    model, folder = hf.DetrForObjectDetection(config), tmp_path_factory.mktemp("detr")
    model.class_labels_classifier.bias.data = torch.tensor([0.0, 9.0, 0.0])
    model.save_pretrained(folder)
    hf.DetrImageProcessor(size={"shortest_edge": 32, "longest_edge": 64}).save_pretrained(folder)
    return str(folder)


async def test_it_answers_for_the_things_on_its_list_and_passes_the_others_on(folder):
    others = ScriptedDetector({"red bus": [((1, 2, 3, 4), 0.5)], "dog": [((1, 2, 3, 4), 0.5)]})
    detector, image = CommonThingsFirst(folder, others, "cpu"), Image.new("RGB", (3000, 2000))

    [bus] = await detector.detect(image, "Buses")  # its four queries box the same place
    assert Box(*bus.edges).iou(Box(750, 500, 2250, 1500)) > 0.8
    assert await detector.detect(image, "dog") == []
    assert [each.edges for each in await detector.detect(image, "red bus")] == [(1, 2, 3, 4)]
    assert others.asked == ["red bus"]
