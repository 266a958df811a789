"""A conversion lands whole or not at all, and only once."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch

from support.converting import assert_refused, folders_beside, saved_tensors
from support.tiny_llava import (
    random_tensors,
    write_weights,
)
from viscot.models.checkpoints import Checkpoint
from viscot.models.conversion import convert, converted, is_original_llava, weights
from viscot.models.errors import InputError


def test_a_destination_in_use_is_left_alone(original, destination):
    destination.mkdir(parents=True)
    (destination / "notes.txt").write_text("mine")
    for taken in (destination, destination / "notes.txt"):
        with pytest.raises(InputError, match="already exists"):
            convert(original, taken)
    assert (destination / "notes.txt").read_text() == "mine"


def test_too_little_disk_space_is_refused(original, destination, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1_000_000))
    assert_refused(original, destination, "GB of disk space")


def test_a_run_that_fails_midway_leaves_nothing(original, destination, monkeypatch):
    def fill_the_disk(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(weights, "save_file", fill_the_disk)
    assert_refused(original, destination, "No space left")


def test_the_next_run_cleans_up_after_a_killed_one(original, destination):
    script = """
import os, pathlib, sys
from viscot.models.conversion import locked, staged
assert not {"torch", "transformers"} & set(sys.modules)
destination = pathlib.Path(sys.argv[1])
with locked(destination), staged(destination, 0) as folder:
    (folder / "half.safetensors").touch()
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, destination]).returncode == 9
    assert folders_beside(destination) == [".model.partial"]
    convert(original, destination)
    assert folders_beside(destination) == ["model"]
    assert not (destination / "half.safetensors").exists()


def test_first_uses_at_once_convert_once(original, tmp_path, capsys):
    checkpoint, start = Checkpoint("authors/tiny", original, "abc"), threading.Barrier(2)

    def use(_):
        start.wait()
        return converted(checkpoint, tmp_path)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(use, range(2))
    assert first == second == converted(checkpoint, tmp_path)
    assert (first.name, first.revision, first.folder.parent) == ("authors/tiny", "abc", tmp_path)
    assert not is_original_llava(first.config)
    assert capsys.readouterr().err.count("100%") == 1


def test_another_revision_or_changed_weights_convert_anew(source, tmp_path):
    def folder(revision=None):
        return converted(Checkpoint("tiny", source, revision), tmp_path / "cache").folder

    assert folder("abc") != folder("def")
    before = folder()
    assert folder() == before
    write_weights(source, random_tensors() | {"model.norm.weight": torch.ones(128)})
    assert folder() != before
    assert saved_tensors(folder())["language_model.model.norm.weight"].eq(1).all()
