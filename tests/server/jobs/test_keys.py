import os
import shutil
from dataclasses import dataclass, field, fields, make_dataclass, replace
from pathlib import Path

import pytest

from viscot.pipelines.boxes import Box
from viscot.pipelines.datasets import Question
from viscot.server.jobs.keys import Keys, digest
from viscot.server.jobs.migrations.first_keys import first_key


@dataclass(frozen=True)
class Item:
    text: str
    images: tuple[Path, ...] = ()


def as_in_a_later_release(item):
    """Its class has another name, its fields in reverse, and two more with defaults."""
    own = [(each.name, each.type, field(default=each.default)) for each in fields(item)]
    more = [("later", int, 3), ("latest", dict, field(default_factory=dict))]
    return make_dataclass("Renamed", [*more, *reversed(own)], kw_only=True)(**vars(item))


@pytest.fixture
def question(tmp_path):
    (image := tmp_path.resolve() / "a.png").write_bytes(b"pixels")
    row = {"id": "q:1", "source": "q", "file": "q", "line": 1, "text": "It's?", "answers": ("9",)}
    return Question(image=image, box=Box(1.0, 2.0, 3.0, 4.5), **row)


def test_a_key_is_the_same_in_every_release(question, tmp_path):
    assert Keys([tmp_path]).of(question) == "bfecc0a15d0000cfb81a24ea5f719ab8"


def test_a_class_may_be_renamed_reordered_and_given_fields_with_defaults(question, tmp_path):
    keys, later = Keys([tmp_path]), as_in_a_later_release(question)
    assert keys.of(later) == keys.of(question) != keys.of(replace(later, later=4))


def test_the_first_releases_key_is_found_for_such_a_class_too(question):
    os.utime(question.image, ns=(0, 2_000_000_000))
    then = (
        f"Question(id='q:1', source='q', file='q', line=1, image={question.image!r}, "
        "text=\"It's?\", answers=('9',), box=Box(x0=1.0, y0=2.0, x1=3.0, y1=4.5), thought=None, "
        "full_answer=None, page=None, kind='question') 6-2000000000"
    )
    assert first_key("benchmark", as_in_a_later_release(question)) == digest(then)


def test_items_that_differ_have_different_keys(tmp_path):
    one, copy, gone = (tmp_path.resolve() / name / "a.png" for name in ("one", "copy", "gone"))
    for path in (one, copy):
        path.parent.mkdir()
        path.write_bytes(b"pixels")
    images = [(), (one,), (copy,), (gone,), (one, copy), (copy, one)]
    items = [Item(text, each) for text in ("", "a", "\udcff") for each in images]
    assert len(set(map(Keys([tmp_path]).of, items))) == len(items)


def test_a_file_is_known_by_its_bytes_and_not_by_its_time_or_its_folders_place(question, tmp_path):
    (moved := tmp_path.resolve() / "moved").mkdir()
    copy = replace(question, image=Path(shutil.copyfile(question.image, moved / "a.png")))
    os.utime(copy.image, ns=(0, 0))
    key = Keys([tmp_path]).of(question)
    assert Keys([moved]).of(copy) == key
    copy.image.write_bytes(b"PIXELS")
    os.utime(copy.image, ns=(0, 0))
    assert Keys([moved]).of(copy) != key


def test_a_key_stays_the_same_throughout_a_run(question, tmp_path):
    key = (keys := Keys([tmp_path])).of(question)
    question.image.unlink()
    assert keys.of(question) == key


def test_what_has_no_lasting_form_is_refused():
    with pytest.raises(TypeError, match="frozenset"):
        Keys([]).of(Item(frozenset("ab")))
