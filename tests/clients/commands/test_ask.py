import json

import pytest
from click.testing import CliRunner
from PIL import Image

from support.grounded import NOT_FOUND, VERIFIED, concluding
from support.packs import QUESTION, SIZES, concierge, pack
from support.pictures import noise
from support.scripted import ScriptedEngine, box_then
from support.serving import runtime_with, serving
from viscot.clients.cli import main


def viscot(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def photo(tmp_path):
    noise(1000, 600).save(tmp_path / "photo.jpg")
    return tmp_path / "photo.jpg"


@pytest.fixture
def engine(monkeypatch):
    """What a command loads when it has no server."""
    engine = ScriptedEngine(box_then("RM \x1b[2J9.00"))
    monkeypatch.setattr("viscot.server.pool.roles.load_engine", lambda spec: engine)
    return engine


def test_ask_needs_no_server_and_prints_only_the_answer_on_standard_output(photo, engine, tmp_path):
    result = viscot("ask", photo, "Total?", "--save", tmp_path / "overlay.png")
    assert (result.exit_code, result.stdout) == (0, "RM [2J9.00\n")
    assert "[500, 300, 600, 350]" in result.stderr
    with Image.open(tmp_path / "overlay.png") as overlay:
        assert (overlay.format, overlay.size) == ("PNG", (1000, 600))


def test_the_status_and_the_quote_go_to_standard_error(photo, engine, monkeypatch):
    concluding(monkeypatch, VERIFIED)
    result = viscot("ask", photo, "Total?")
    assert result.stdout == "RM [2J9.00\n"
    assert 'Verified, confidence 0.97\nPage 1 says "=9.00" at [700, 100, 780, 120]' in result.stderr


def test_what_is_not_found_is_an_empty_line_and_no_failure(photo, engine, monkeypatch):
    concluding(monkeypatch, NOT_FOUND)
    result = viscot("ask", photo, "Total?")
    assert (result.exit_code, result.stdout) == (0, "\n")
    assert "Not found on the page" in result.stderr and 'guess was "9.0"' in result.stderr


@pytest.mark.parametrize(("flags", "ground"), [([], None), (["--no-ground"], False)])
def test_grounding_is_left_to_the_server_unless_a_flag_says(
    photo, engine, monkeypatch, flags, ground
):
    calls = concluding(monkeypatch, {})
    viscot("ask", photo, "Total?", *flags)
    assert calls[0][0].ground is ground


def test_with_a_url_and_json_it_prints_the_servers_body(photo, tmp_path):
    with serving(runtime_with(ScriptedEngine(), tmp_path, api_key="k")) as client:
        ask = ["ask", photo, "Total?", "--json", "--box", "1,2,30,40"]
        environment = {"VISCOT_URL": f"{client.base_url}/v1/"}
        refused = viscot(*ask, env=environment)
        answered = viscot(*ask, env=environment | {"VISCOT_API_KEY": "k"})
        misused = viscot(*ask, "--engine", "vllm", env=environment)

    assert (refused.exit_code, json.loads(refused.stdout)["error"]["code"]) == (
        1,
        "invalid_api_key",
    )
    assert json.loads(answered.stdout)["steps"][0]["box"] == [1, 2, 30, 40]
    assert "--engine is the server's to set" in misused.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jpg", "Total?"], "No such file"),
        ([__file__, "Total?"], "not an image"),
        (["PHOTO", " "], "question: it is empty"),
        (["PHOTO", "Total?", "--save", "overlay.txt"], "image format"),
        (["PHOTO", "Total?", "--save", "nowhere/overlay.png"], "no folder"),
        (["PHOTO", "Total?", "--save", "PHOTO"], "would overwrite"),
        (["PHOTO", "Total?", "--box", "nan,0,5,5"], "four numbers"),
        (["PHOTO", "Total\udce9"], "can't be written as utf-8"),
        (["PHOTO", "Total?", "--dialect", "x"], "the dialects are"),
    ],
)
def test_a_mistake_is_named_before_any_model_runs(photo, engine, arguments, cause):
    result = viscot("ask", *(photo if each == "PHOTO" else each for each in arguments))
    assert result.exit_code != 0
    assert cause in result.stderr
    assert engine.calls == []


def test_a_model_that_cannot_load_names_itself_and_its_setting(photo, tmp_path):
    result = viscot("ask", photo, "Total?", "--model", tmp_path, "--engine", "transformers")
    assert result.exit_code == 1
    assert "no config.json" in result.stderr
    assert "--model" in result.stderr


def test_a_converted_checkpoint_answers(photo, original_llava, tmp_path):
    assert viscot("convert", original_llava, tmp_path / "converted").exit_code == 0
    flags = ["--model", tmp_path / "converted", "--engine", "transformers", "--device", "cpu"]
    result = viscot("ask", photo, "Total?", "--json", "--box", "0,0,9,9", *flags)
    assert json.loads(result.stdout)["usage"]["image_tokens"] == 2 * 16


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_whole_file_is_asked_with_progress_on_a_terminal_alone(tmp_path, is_terminal):
    (tmp_path / "pack.pdf").write_bytes(pack())
    with serving(runtime_with(ScriptedEngine(concierge), tmp_path / "data")) as client:
        flags = "--url", client.base_url, "--save", tmp_path / "page.png"
        variables = {"TTY_COMPATIBLE": str(int(is_terminal)), "TERM": "xterm"}
        result = viscot("ask", tmp_path / "pack.pdf", QUESTION, *flags, env=variables)
    assert result.stdout == "6048\n" and "Page 3 of 3\n" in result.stderr
    assert ("/3" in result.stderr) == is_terminal
    with Image.open(tmp_path / "page.png") as saved:
        assert saved.size == SIZES[2]
