import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.made import made
from support.scripted import ScriptedEngine
from viscot.models.errors import EngineUnavailable, InputError, NotFound
from viscot.server.storage.catalog import Catalog


@pytest.fixture
def catalog(tmp_path):
    engine = ScriptedEngine()
    engine.revision = "abc123"
    return Catalog(tmp_path / "models", lambda: engine)


def add(catalog, tmp_path, name=None, *parts, job="job-1", base="scripted", **fields):
    folder = made(tmp_path / job, *(parts or ["adapter"]))
    return catalog.add(folder, name, base=base, job=job, **fields)


def test_a_folder_is_taken_over_and_known_to_any_later_process(catalog, tmp_path):
    assert add(catalog, tmp_path, "receipts", writes_boxes=True) == "receipts"

    [entry] = Catalog(tmp_path / "models").entries()
    manifest = entry.manifest
    assert (manifest.format, manifest.base, manifest.base_revision) == (1, "scripted", "abc123")
    assert (entry.name, manifest.writes_boxes, entry.checkpoint) == ("receipts", True, None)
    assert (entry.adapter / "adapter_model.safetensors").read_text() == "job-1"
    assert not (tmp_path / "job-1").exists()


def test_a_job_that_finishes_twice_makes_one_model(catalog, tmp_path):
    name = add(catalog, tmp_path)
    assert catalog.add(tmp_path / "job-1", base="scripted", job="job-1") == name
    assert [entry.name for entry in catalog.entries()] == [name]


def test_jobs_that_race_for_a_name_each_keep_one_model(catalog, tmp_path):
    def finish(run):
        folder = made(tmp_path / str(run) / f"job-{run % 4}", "adapter")
        return Catalog(tmp_path / "models").add(folder, "best", base="scripted", job=folder.name)

    with ThreadPoolExecutor(8) as pool:
        names = list(pool.map(finish, range(8)))

    assert names[:4] == names[4:] and "best" in names
    assert {path.name for path in (tmp_path / "models").iterdir()} == set(names)
    weights = [catalog.get(name).adapter / "adapter_model.safetensors" for name in names[:4]]
    assert [path.read_text() for path in weights] == [f"job-{job}" for job in range(4)]


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", ".a", "a:direct", "a\n", "a" * 101])
def test_a_name_that_is_not_one_plain_word_is_refused(catalog, tmp_path, name):
    with pytest.raises(InputError, match="can't be called"):
        catalog.check_name(name)
    with pytest.raises(InputError, match="can't be called"):
        add(catalog, tmp_path, name)
    with pytest.raises(NotFound):
        catalog.delete(name)
    assert catalog.find(name) is None


def test_the_served_models_name_and_those_in_use_are_taken(catalog, tmp_path):
    add(catalog, tmp_path, "receipts")
    for name in ("receipts", "scripted"):
        with pytest.raises(InputError, match="already"):
            catalog.check_name(name)
    assert add(catalog, tmp_path, "scripted", job="job-2").startswith("scripted-")


def test_a_name_used_again_has_other_paths_for_engines_to_cache_by(catalog, tmp_path):
    first = catalog.get(add(catalog, tmp_path, "receipts")).adapter
    catalog.delete("receipts")
    assert catalog.get(add(catalog, tmp_path, "receipts", job="job-2")).adapter != first


def test_a_calibration_keeps_the_weights_of_a_model_that_is_then_deleted(catalog, tmp_path):
    add(catalog, tmp_path, "tuned", "adapter", "calibration", writes_boxes=True)
    add(catalog, tmp_path, "both", "calibration", job="job-2", base="tuned")
    catalog.delete("tuned")

    entry = catalog.get("both")
    assert (entry.manifest.base, entry.manifest.writes_boxes) == ("scripted", True)
    assert entry.files()["adapter_model.safetensors"].read_text() == "job-1"
    assert entry.files()["calibration.json"].parent == entry.calibration != entry.adapter


def test_new_weights_rest_on_a_trained_checkpoint_but_not_on_its_calibration(catalog, tmp_path):
    add(catalog, tmp_path, "whole", "checkpoint", "calibration")
    entry = catalog.get(add(catalog, tmp_path, job="job-2", base="whole"))
    assert entry.calibration is None
    assert {"adapter_config.json", "base/config.json"} <= entry.files().keys()


def test_a_calibration_is_not_passed_off_as_the_bases_once_its_model_is_gone(catalog, tmp_path):
    with pytest.raises(NotFound, match="was deleted"):
        add(catalog, tmp_path, None, "calibration", base="tuned")


def test_a_full_disk_leaves_no_model_and_loses_no_work(catalog, tmp_path, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "hardlink_to", full)
    with monkeypatch.context() as patch, pytest.raises(OSError) as raised:
        patch.setattr(shutil, "copyfile", full)
        add(catalog, tmp_path, "receipts")

    assert raised.value.errno == errno.ENOSPC
    assert list((tmp_path / "models").iterdir()) == []
    assert catalog.add(tmp_path / "job-1", "copied", base="scripted", job="job-1") == "copied"


def test_what_a_killed_process_left_is_swept_once_it_is_old(catalog, tmp_path):
    old, new = (made(tmp_path / "models" / f".partial-{age}", "adapter") for age in "01")
    os.utime(old, (0, 0))
    add(catalog, tmp_path)
    assert (old.exists(), new.exists()) == (False, True)


@pytest.mark.parametrize(
    ("text", "reason"), [("{", "damaged"), (json.dumps({"format": 2}), "newer")]
)
def test_an_unreadable_manifest_is_named_hides_no_other_and_can_go(catalog, tmp_path, text, reason):
    add(catalog, tmp_path, "sound")
    add(catalog, tmp_path, "odd", job="job-2")
    (tmp_path / "models" / "odd" / "manifest.json").write_text(text)

    assert [entry.name for entry in catalog.entries()] == ["sound"]
    with pytest.raises(EngineUnavailable, match=reason):
        catalog.get("odd")
    catalog.delete("odd")
    assert catalog.find("odd") is None
