import pytest

from viscot.models.atomic import replacing


def test_a_file_is_replaced_only_by_a_whole_one_and_nothing_is_left_behind(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("ha")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    with replacing(path) as one, replacing(path) as other:
        one.write_text("last")
        other.write_text("first")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("last", [path])
