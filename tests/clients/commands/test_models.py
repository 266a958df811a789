import json
import zipfile

import pytest
from click.testing import CliRunner

from support.made import made
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.clients.cli import main
from viscot.clients.connection import Connection
from viscot.server.storage.catalog import Catalog


def models(*arguments):
    return CliRunner().invoke(main, ["models", *map(str, arguments)])


@pytest.mark.parametrize("by", ["--url", "--data-dir"])
def test_trained_models_are_listed_fetched_and_deleted_without_loading_any(
    tmp_path, monkeypatch, by
):
    runtime = runtime_with(ScriptedEngine(), tmp_path / "data")
    monkeypatch.delattr("viscot.server.pool.roles.load_engine")
    with serving(runtime) as client:
        where = (by, client.base_url if by == "--url" else tmp_path / "data")
        assert "no trained models" in models(*where).stderr
        runtime.resources.pool.catalog.add(
            made(tmp_path / "a", "adapter"), "v1.2", base="scripted", job="job-1"
        )

        assert models(*where).stdout.splitlines()[1].split()[:3] == ["v1.2", "adapter", "scripted"]
        assert json.loads(models("--json", *where, "list").stdout)["data"][0]["id"] == "v1.2"
        for out, saved in (("folder", "folder/v1.2.zip"), ("mine.zip", "mine.zip")):
            models("download", "v1.2", "--out", tmp_path / out, *where)
            assert zipfile.ZipFile(tmp_path / saved).read("adapter_model.safetensors") == b"a"

        assert models("delete", "v1.2", *where).exit_code == 0
        assert "no trained model" in models("delete", "v1.2", *where).stderr


def test_a_command_without_a_server_takes_a_trained_models_name(tmp_path):
    Catalog(tmp_path / "models").add(made(tmp_path / "a", "adapter"), "mine", base="big", job="j")
    for name, requested, loaded in (("mine", "mine", "big"), ("hub/name", None, "hub/name")):
        server = Connection({"model": name, "data_dir": tmp_path})
        assert (server.requested_model(), server.settings.model) == (requested, loaded)
