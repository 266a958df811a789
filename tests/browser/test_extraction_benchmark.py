import pytest
from playwright.sync_api import expect

from support.browser import HTML, button, choose
from support.labelled_files import Extractor, labelled_with
from support.scripted import ScriptedEngine
from support.serving import runtime_with

pytestmark = pytest.mark.browser


def test_a_benchmark_of_extraction_shows_its_fields_and_its_mistakes(visit, tmp_path, monkeypatch):
    truth = {"who": "Ada", "sum": 3.5, "rows": ["a", "b"]}
    data = labelled_with(tmp_path / "rows" / "truth.jsonl", truth, truth).parent
    Extractor(monkeypatch, truth, truth | {"who": HTML, "rows": ["a", "c"]})
    page = visit(runtime_with(ScriptedEngine(), tmp_path / "data"), "jobs")
    choose(page, "Choose a folder", data)
    button(page, "Start").click()

    expect(page.locator("#job tbody th")).to_have_text(["/who", "/sum", "All fields", "/rows"])
    firsts = page.locator("#job tbody td:nth-child(2)")
    expect(firsts).to_have_text(["0.500", "1.000", "0.750", "0.750"])
    button(page, "Open the report").click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text(HTML)
