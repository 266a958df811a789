import pytest

from viscot.clients.api.saving import Destination
from viscot.pipelines.types import LEDGER


def save(folder, files, maker="bench", inputs=()):
    out = Destination(folder, maker, inputs, tell=lambda text: None)
    with out.receiving() as partial:
        for name, text in files.items():
            (partial / name).write_text(text)
    return {path.name: path.read_text() for path in folder.glob("[!.]*") if path.is_file()}


def test_a_run_replaces_and_removes_only_its_makers_earlier_files(tmp_path):
    save(tmp_path, {"a.txt": "old", "b.txt": "old"})
    save(tmp_path, {"a.txt": "other"}, maker="other")
    assert save(tmp_path, {"a.txt": "new"}) == {"a.txt": "new", "a-2.txt": "other"}


def test_a_file_that_was_edited_or_is_an_input_is_spared(tmp_path):
    save(tmp_path, {"a.txt": "old", "b.txt": "old"})
    (tmp_path / "a.txt").write_text("edited")
    (link := tmp_path / ".link").symlink_to("b.txt")
    held = save(tmp_path, {"a.txt": "new", "b.txt": "new"}, inputs=[link])
    assert held == {"a.txt": "edited", "a-2.txt": "new", "b.txt": "old", "b-2.txt": "new"}


@pytest.mark.parametrize("target", ["mine.txt", "absent.txt", "."])
def test_a_link_is_neither_followed_nor_replaced(tmp_path, target):
    (tmp_path / "mine.txt").write_text("mine")
    (tmp_path / "a.txt").symlink_to(target)
    held = save(tmp_path, {"a.txt": "new"})
    assert (held["mine.txt"], held["a-2.txt"], "absent.txt" in held) == ("mine", "new", False)
    assert (tmp_path / "a.txt").is_symlink()


def test_an_equal_file_is_not_doubled_and_stays_the_users(tmp_path):
    (tmp_path / "a.txt").write_text("same")
    assert save(tmp_path, {"a.txt": "same"}) == {"a.txt": "same"}
    assert save(tmp_path, {"a.txt": "new"}) == {"a.txt": "same", "a-2.txt": "new"}


def test_with_a_damaged_list_nothing_is_replaced(tmp_path):
    save(tmp_path, {"a.txt": "old"})
    (tmp_path / LEDGER).write_text("[")
    assert save(tmp_path, {"a.txt": "new"}) == {"a.txt": "old", "a-2.txt": "new"}


def test_a_failure_leaves_the_earlier_files_and_no_part_of_the_new(tmp_path):
    save(tmp_path, {"a.txt": "old"})
    with pytest.raises(OSError):
        save(tmp_path, {"a.txt": "new", "no/such": ""})
    assert {path.name for path in tmp_path.iterdir()} == {"a.txt", LEDGER}
    assert (tmp_path / "a.txt").read_text() == "old"
