"""Each folder in examples/ is a release's own examples. They are never edited.

The tests of the cluster check the Ray configs, since Ray must not be imported before them.
"""

import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from support.jobs import scans
from support.scripted import ScriptedEngine, box_then
from support.serving import runtime_with, serving

EXAMPLES = Path(__file__).with_name("examples")


def named(path):
    return f"{path.parent.name}/{path.name}"


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*/ask*")), ids=named)
def test_an_example_still_prints_the_answer(example, tmp_path, monkeypatch, capfd):
    if example.suffix == ".sh" and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    monkeypatch.chdir(tmp_path)
    (scans(Path("examples"), 1) / "scan1.png").rename("examples/notice.png")
    engine = ScriptedEngine(box_then("5839-2746"))
    with serving(runtime_with(engine, tmp_path / "data", api_key="key")) as client:
        monkeypatch.setenv("VISCOT_URL", str(client.base_url).rstrip("/"))
        monkeypatch.setenv("VISCOT_API_KEY", "key")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        if example.suffix == ".sh":
            subprocess.run(["sh", example], check=True)
        else:
            runpy.run_path(str(example))
    assert "5839-2746" in capfd.readouterr().out
