import pytest
import torch
from torch import nn

from viscot.models.engines.embedded.int8 import head_by_head
from viscot.models.linears import (
    HalfLinear,
    Int8Linear,
    PackedLinear,
    can_pack,
    has_bfloat16,
    packed,
)

pytestmark = pytest.mark.skipif(not can_pack(nn.Linear(1, 1)), reason="needs an x86 CPU")


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.inference_mode():
        yield


def error(layer, linear, rows):
    return float((layer(rows) - linear(rows)).norm() / linear(rows).norm())


def test_weights_are_halved_only_where_that_loses_nothing():
    exact, saved_in_16_bits = nn.Linear(64, 8), nn.Linear(64, 8).bfloat16().float()
    for linear, kind in ((exact, PackedLinear), (saved_in_16_bits, HalfLinear)):
        assert type(packed(linear)) is kind
        assert error(packed(linear), linear, torch.randn(1, 5, 64)) < 1e-5


@pytest.mark.skipif(not has_bfloat16(), reason="needs AVX-512 BF16")
def test_inputs_are_rounded_only_for_weights_that_were_saved_in_bfloat16():
    rows = torch.randn(40, 64)
    for dtype, most in ((torch.bfloat16, 1e-2), (torch.float16, 1e-5)):
        linear = nn.Linear(64, 8).to(dtype).float()
        layer = packed(linear, may_round=True)
        assert (layer.dtype == torch.bfloat16) == (dtype == torch.bfloat16)
        assert error(layer, linear, rows) < most
        assert layer(rows).dtype == torch.float32


def test_int8_stays_close_despite_a_channel_that_dwarfs_the_rest():
    linear, rows = nn.Linear(256, 64), torch.randn(2, 9, 256)
    rows[..., 7], linear.weight[:, 7] = 60, 0
    step = 60 / 127  # of plain 8-bit inputs, whose rounding alone would err by this over √12
    assert error(Int8Linear(linear), linear, rows) < step / 12**0.5 / 2


def test_int8_sums_do_not_overflow_at_the_largest_inputs_and_weights():
    linear = nn.Linear(64, 4, bias=False)
    linear.weight.zero_()
    linear.weight[:, ::32] = 1  # once rotated, all its entries are equal, like the input's
    assert error(Int8Linear(linear), linear, linear.weight[:1].clone()) < 0.02


def test_an_int8_row_is_the_same_alone_and_in_a_batch():
    layer, rows = Int8Linear(nn.Linear(64, 8)), torch.randn(3, 64) * torch.tensor([[1], [99], [0]])
    assert torch.allclose(layer(rows)[:1], layer(rows[:1]), atol=1e-6)
    assert layer(rows).isfinite().all()


def test_attention_head_by_head_is_near_that_in_float32():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 1, 4, 50, 16)
    exact = torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=0.3)
    mixed, _ = head_by_head(None, query, key, value, None, scaling=0.3)
    torch.testing.assert_close(mixed, exact.transpose(1, 2), atol=0.03, rtol=0)
