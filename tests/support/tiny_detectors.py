"""Tiny random detectors of the real architectures."""

import string

import torch
import transformers as hf
from PIL import Image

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


def saved_detr(folder):
    """It is made to see its second label, a bus, everywhere."""
    torch.manual_seed(0)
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
    model = hf.DetrForObjectDetection(config)
    model.class_labels_classifier.bias.data = torch.tensor([0.0, 9.0, 0.0])
    model.save_pretrained(folder)
    hf.DetrImageProcessor(size={"shortest_edge": 32, "longest_edge": 64}).save_pretrained(folder)
    return str(folder)


def photo(size):
    return Image.effect_mandelbrot(size, (-2, -1, 1, 1), 20).convert("RGB")
