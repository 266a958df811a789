"""Tiny random models of the real architectures, against transformers' own forward pass."""

import string
from itertools import combinations

import pytest
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import load_file, save_file

from viscot.models.detectors import load_detector
from viscot.models.errors import EngineUnavailable
from viscot.pipelines.boxes import Box

SHAPE = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
SHAPE |= {"num_hidden_layers": 1}
OWLS = ["OwlViT", "Owlv2"]


def owl(family):
    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    tokens = ["!", *letters, "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = hf.CLIPTokenizer(vocab=vocabulary, merges=[], pad_token="!")
    config = getattr(hf, f"{family}Config")(
        text_config=SHAPE | {"vocab_size": len(tokens), "max_position_embeddings": 16},
        vision_config=SHAPE | {"image_size": 64, "patch_size": 16},
        projection_dim=32,
    )
    model = getattr(hf, f"{family}ForObjectDetection")(config)
    for weight in (*model.box_head.parameters(), *model.class_head.parameters()):
        torch.nn.init.normal_(weight, std=0.02)  # each patch then boxes about itself
    images = getattr(hf, f"{family}ImageProcessor")(size={"height": 64, "width": 64})
    return model, getattr(hf, f"{family}Processor")(images, tokenizer)


def grounding_dino():
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "dog"]
    tokenizer = hf.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
    stages = {"depths": [1] * 4, "num_heads": [1] * 4, "out_indices": [2, 3, 4]}
    config = hf.GroundingDinoConfig(
        backbone_config=hf.SwinConfig(embed_dim=8, window_size=2, **stages),
        text_config=SHAPE | {"model_type": "bert", "vocab_size": len(tokens)},
        **{"d_model": 64, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "num_queries": 8},
        **{"encoder_layers": 1, "decoder_layers": 2, "max_text_len": 16},
    )
    images = hf.GroundingDinoImageProcessor(size={"shortest_edge": 128, "longest_edge": 256})
    return hf.GroundingDinoForObjectDetection(config), hf.GroundingDinoProcessor(images, tokenizer)


def saved(family, folder):
    torch.manual_seed(0)
    model, processor = owl(family) if family in OWLS else grounding_dino()
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model.eval(), processor


def photo(size):
    return Image.effect_mandelbrot(size, (-2, -1, 1, 1), 20).convert("RGB")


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
