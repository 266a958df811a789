"""`pytest -m gpu`: tiny models on a card, mostly held against the same on the CPU in float32.

With TEST_DEVICE=cpu, the same tests are rehearsed without a card.
"""

import os

import pytest
import torch


@pytest.fixture(scope="package", autouse=True)
def device():
    name = os.environ.get("TEST_DEVICE", "cuda")
    if name == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no NVIDIA GPU")
    return name


@pytest.fixture(scope="package")
def card(device):
    """For a test that can't be rehearsed."""
    if device != "cuda":
        pytest.skip("it needs the card itself")
