"""The README's first command, with SmolVLM-256M's real weights."""

import re
import shlex
import shutil
from pathlib import Path

from click.testing import CliRunner

from support.serving import Lent
from viscot.clients.cli import main

ROOT = Path(__file__).parents[1]


def test_one_look_gets_the_example_wrong_and_the_zoom_gets_it_right(smolvlm, monkeypatch, tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    arguments = shlex.split(re.search(r"bin/viscot (ask .*)", readme)[1])
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("viscot.server.pool.roles.load_engine", lambda spec: Lent(smolvlm))

    glance = CliRunner().invoke(main, [*arguments, "--locator", "none"])
    zoom = CliRunner().invoke(main, arguments)

    assert (glance.exit_code, zoom.stdout) == (0, "5839-2746\n")
    assert "5839" not in glance.stdout
    assert (tmp_path / "overlay.png").is_file()


def test_every_link_between_the_pages_leads_to_a_file_and_a_heading():
    for page in (*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")):
        text = re.sub(r"`[^`\n]+\)`", "", page.read_text(encoding="utf-8"))
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            file = page.parent / path if path else page
            assert file.is_file(), (page.name, path)
            target = file.read_text(encoding="utf-8") if anchor else ""
            headings = re.findall(r"^#+ (.*)", target.lower(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
            assert not anchor or anchor in slugs, (page.name, path, anchor)
