import json

import pytest
from PIL import Image


@pytest.fixture
def put(tmp_path):
    """Write bytes, text, rows as JSON Lines, or by default a blank image of 200 × 100."""

    def write(name, content=(200, 100)):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, tuple):
            Image.new("L", content).save(path)
            return path
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
