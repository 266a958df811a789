from click.testing import CliRunner

from support.observant import SHARP, ObservantEngine, marked_questions
from viscot.clients.cli import main
from viscot.server.pool import roles


def calibrate(*arguments):
    return CliRunner().invoke(main, ["calibrate", *map(str, arguments)], catch_exceptions=False)


def test_it_prints_the_scores_beside_the_baseline_and_says_what_it_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(roles, "load_engine", lambda spec: ObservantEngine(sharp=[SHARP]))
    result = calibrate(marked_questions(tmp_path / "q.jsonl", 6), "--name", "marks")
    assert result.exit_code == 0, result.output
    assert "12 questions on 6 images" in result.stdout
    assert "| position only " in result.stdout
    assert result.stdout.endswith("Kept: attention, with heads chosen on this data\nModel: marks\n")


def test_another_engine_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    loads = []
    monkeypatch.setattr(roles, "load_engine", loads.append)
    result = calibrate(marked_questions(tmp_path / "q.jsonl", 4), "--engine", "vllm")
    assert (result.exit_code, loads) == (1, [])
    assert "The vllm engine shows no attention" in result.stderr
