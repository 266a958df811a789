"""Weights, devices and each family's token layout. Knows no questions and no boxes."""

import os

# On CUDA, transformers would fetch compiled code from the hub for each model that it loads, and
# fail where there is no network.
os.environ.setdefault("USE_HUB_KERNELS", "0")
