import numpy as np
import pytest
from safetensors.numpy import save_file

from viscot.models.sizes import weight_bytes


def write(path, dtype=np.float32):
    path.parent.mkdir(exist_ok=True)
    save_file({"weight": np.zeros(1000, dtype)}, path)


def test_float32_counts_as_it_loads_and_other_types_as_they_are(tmp_path):
    write(tmp_path / "model-00001-of-00002.safetensors")
    write(tmp_path / "model-00002-of-00002.safetensors", np.int8)
    for unused in ("pytorch_model.bin", "training_args.bin", "onnx/model.safetensors"):
        write(tmp_path / unused)
    assert (weight_bytes(str(tmp_path)), weight_bytes(str(tmp_path), half=False)) == (3000, 5000)


def test_a_diffusion_pipeline_counts_each_part_once(tmp_path):
    (tmp_path / "model_index.json").touch()
    for variant in ("", ".fp16", ".non_ema"):
        write(tmp_path / f"unet/diffusion_pytorch_model{variant}.safetensors")
    write(tmp_path / "text_encoder_2/model.safetensors")
    write(tmp_path / "whole_model.safetensors")
    assert weight_bytes(str(tmp_path)) == 4000


def test_clip_is_sized_from_its_architecture():
    assert weight_bytes("ViT-L-14:openai") == pytest.approx(2 * 427.6e6, rel=1e-3)


def test_what_is_no_model_has_no_size(tmp_path):
    assert weight_bytes(str(tmp_path)) is weight_bytes("no-such-thing") is None
