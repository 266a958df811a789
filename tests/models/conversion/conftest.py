import shutil

import pytest

from support.tiny_llava import (
    write_original_llava,
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_original_llava(tmp_path_factory.mktemp("original"))


@pytest.fixture
def source(original, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(original, tmp_path / "source")


@pytest.fixture
def destination(tmp_path):
    return tmp_path / "out" / "model"
