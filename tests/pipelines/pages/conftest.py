import pytest

from viscot.pipelines.pages import decoder


@pytest.fixture
def settled_file(tmp_path, monkeypatch):
    """Writes a file that counts as old enough to be kept parsed."""
    monkeypatch.setattr(decoder, "_CLOCK_TICK_NS", -1)

    def write(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write
