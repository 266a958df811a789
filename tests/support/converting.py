"""What a conversion left on disk."""

import re

import pytest
from safetensors.torch import load_file

from viscot.models.conversion import convert
from viscot.models.errors import EngineUnavailable


def saved_tensors(folder):
    return {n: t for file in folder.glob("*.safetensors") for n, t in load_file(file).items()}


def folders_beside(destination):
    return [path.name for path in destination.parent.iterdir() if path.is_dir()]


def assert_refused(source, destination, message):
    with pytest.raises(EngineUnavailable, match=re.escape(message)):
        convert(source, destination)
    assert not destination.parent.exists() or folders_beside(destination) == []
