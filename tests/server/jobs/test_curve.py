from viscot.server.jobs.curve import FILENAME, Curve
from viscot.server.schemas.jobs import Metric


def test_steps_that_are_done_again_after_a_kill_are_kept_once(tmp_path):
    losses = [Metric(step=step, total_steps=3, stage="lora", loss=1 / step) for step in (1, 2, 3)]
    scored = Metric(step=2, total_steps=3, stage="lora", held_out={"loss": 0.7})
    curve = Curve(tmp_path)
    for metric in losses[:2]:
        curve.add(metric)
    with (tmp_path / FILENAME).open("a") as file:
        file.write('{"step": 2, "tot')
    curve = Curve(tmp_path)
    for metric in (losses[1], scored, losses[2]):
        curve.add(metric)
    kept = map(Metric.model_validate_json, (tmp_path / FILENAME).read_text().splitlines())
    assert list(kept) == [*losses[:2], scored, losses[2]]
