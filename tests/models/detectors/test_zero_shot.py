"""Tiny random models of the real architectures, against transformers' own forward pass."""

from itertools import combinations

import pytest
from safetensors.torch import load_file, save_file

from support.tiny_detectors import OWLS, photo, saved
from viscot.models.detectors import load_detector
from viscot.models.errors import EngineUnavailable
from viscot.pipelines.boxes import Box


@pytest.mark.parametrize("family", [*OWLS, "GroundingDino"])
async def test_matches_are_distinct_best_first_and_inside_an_image_of_any_shape(family, tmp_path):
    saved(family, tmp_path)
    detector = load_detector(str(tmp_path), "cpu")
    for size, thing in ((300, 100), "dog"), ((3000, 5), "dog. " * 500), ((90, 2000), "犬!"):
        found = await detector.detect(photo(size), thing)
        boxes, scores = [Box(*each.edges) for each in found], [each.score for each in found]
        assert found
        assert scores == sorted(scores, reverse=True)
        assert all(box.area and Box(0, 0, *size).holds(box) for box in boxes)
        assert all(one.iou(other) < 0.5 for one, other in combinations(boxes, 2))


@pytest.mark.parametrize("family", OWLS)
async def test_kept_features_give_the_models_own_scores(family, tmp_path):
    model, processor = saved(family, tmp_path)
    detector, looks = load_detector(str(tmp_path), "cpu"), []
    tower = getattr(detector._model, family.lower()).vision_model
    tower.register_forward_hook(lambda *_: looks.append(1))
    first, second = photo((200, 200)), photo((200, 200)).rotate(90)
    for image, thing in (first, "dog"), (second, "dog"), (first, "cat"):
        inputs = processor(
            text=[f"a photo of a {thing}"], images=image, max_length=16, return_tensors="pt"
        )
        best = model(**inputs).logits.max().sigmoid().item()
        assert (await detector.detect(image, thing))[0].score == pytest.approx(best, abs=1e-5)
    assert len(looks) == 2


@pytest.mark.parametrize(("family", "rows"), [("OwlViT", 4), ("Owlv2", 2)])
async def test_patches_of_padding_are_no_part_of_the_image(family, rows, tmp_path):
    saved(family, tmp_path)
    found = await load_detector(str(tmp_path), "cpu").detect(photo((4000, 2000)), "dog")
    whole = [box for each in found if (box := Box(*each.edges)).y1 < 2000]
    assert whole
    assert [box.height for box in whole] == pytest.approx([2000 / rows] * len(whole), rel=0.1)


def test_a_checkpoint_without_its_box_head_is_refused(tmp_path):
    saved("OwlViT", tmp_path)
    weights = load_file(path := tmp_path / "model.safetensors")
    save_file({name: each.clone() for name, each in weights.items() if "box_" not in name}, path)
    with pytest.raises(EngineUnavailable, match="box_head"):
        load_detector(str(tmp_path), "cpu")
