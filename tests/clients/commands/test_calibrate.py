import csv
import json
import re
import shlex

from click.testing import CliRunner

from support.observant import SHARP, ObservantEngine, marked_questions
from support.tickets import FEE, amounts, answered, drawn, fee, installed, levy
from support.upstream import upstream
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


def test_a_hosted_model_is_taught_in_plain_words_and_then_asked_by_name(tmp_path, monkeypatch):
    def respond(request):
        if request.path == "/v1/models":
            return 200, {"content-type": "application/json"}, b'{"data": [{"id": "hosted"}]}'
        chunk = {"choices": [{"index": 0, "delta": {"content": "Yes"}, "finish_reason": "stop"}]}
        body = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return 200, {"content-type": "text/event-stream"}, body.encode()

    installed(monkeypatch, with_engine=False)
    drawn(tmp_path, [10, 40])
    slip = {"image": "10.png", "question": FEE, "answer": amounts(10)[0]}
    data = answered(tmp_path / "q.jsonl", 10, slip)
    with upstream(respond) as url:
        taught = calibrate(data, "--name", "mine", "--engine-url", url, "--trial-seconds", 0)
        asking = ["ask", str(tmp_path / "40.png"), FEE, "--model", "mine", "--engine-url", url]
        asked = CliRunner().invoke(main, asking)
    said = " ".join(taught.stdout.split())
    assert said.startswith(f"{FEE} Learned from 11 files. After: 10 of 11 (91%) right.")
    assert "tried on only 1 of the files, and got 0 right" in said
    assert f'line 11 gives "{slip["answer"]}" for 10.png, but it reads "{fee(10)}".' in said
    assert said.endswith("the trials add up. Model: mine")
    assert asked.stdout == f"{fee(40)}\n"


def test_the_table_that_batch_wrote_teaches_once_it_is_mended(tmp_path, monkeypatch):
    installed(monkeypatch)
    monkeypatch.chdir(tmp_path)
    drawn(tmp_path / "samples", range(4))
    CliRunner().invoke(main, ["batch", "samples", "-q", FEE, "--out", "samples.csv"])
    with (tmp_path / "samples.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"answer": levy(n)} for n, row in enumerate(csv.DictReader(file))]
    with (tmp_path / "samples.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    [topic] = json.loads(calibrate("samples.csv", "--json").stdout)["result"]["topics"]
    assert (topic["before"]["right"], topic["after"]["right"]) == (0, 4)


def test_the_command_that_it_suggests_finds_the_job(tmp_path, monkeypatch):
    installed(monkeypatch)
    monkeypatch.chdir(tmp_path)
    taught = calibrate(answered(tmp_path / "q.jsonl", 4), "--data-dir", tmp_path / "my data")
    [_, *arguments] = shlex.split(re.search("`(viscot jobs .*)`", taught.stderr)[1])
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert list(tmp_path.glob("**/topics.csv"))
