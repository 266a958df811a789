from dataclasses import replace

import pytest

from viscot.pipelines.boxes import Box
from viscot.pipelines.evaluation.report.charts import Axis, box_statistics, gain_by_box_size
from viscot.pipelines.evaluation.sheet import Sheet
from viscot.pipelines.evaluation.summary import summarise
from viscot.pipelines.evaluation.trials import Outcome, Trial


def trial(source="mine", side=10, image="a.png", **arms):
    return Trial(
        id="q",
        source=source,
        image=image,
        page=None,
        size=(100, 100),
        question="?",
        answers=("a",),
        box=Box(0, 0, side, side),
        arms={name: Outcome(seconds=1, **fields) for name, fields in arms.items()},
    )


def test_domains_and_the_average_weigh_the_papers_sources_alike():
    scores = {"mine": [0], "gqa": [0.2], "sroie": [1, 1, 1], "docvqa": [0]}
    trials = [trial(source, arm={"anls": x}) for source, each in scores.items() for x in each]
    summary = summarise(Sheet(trials, ["arm"]), None, seed=0)
    assert list(summary.sources) == ["docvqa", "sroie", "gqa", "mine"]
    assert summary.arms["arm"].anls == pytest.approx(3.2 / 6)
    assert {name: row["arm"].anls for name, row in summary.domains.items()} == {
        "Doc/Text": 0.5,
        "Relation Reasoning": 0.2,
    }
    assert summary.average["arm"].anls == pytest.approx(0.4)


def test_a_gain_counts_only_the_questions_that_both_arms_have():
    trials = [
        trial(image="a", none={"anls": 0.25}, zoom={"anls": 0.75}),
        trial(image="b", none={"anls": 0.5}, zoom={"anls": 1}),
        trial(image="c", none={"anls": 1}),
    ]
    zoom = summarise(Sheet(trials, ["none", "zoom"]), "none", seed=0).arms["zoom"]
    assert zoom.n == 2
    assert vars(zoom.gains["anls"]) == {"mean": 0.5, "low": 0.5, "high": 0.5}


def test_box_scores_come_with_and_without_the_tall_boxes():
    trials = [
        trial(side=25, arm={"iou": 0.5, "crop_holds_box": True}),
        trial(side=26, arm={"iou": 0.49, "crop_holds_box": False}),
    ]
    summary = summarise(Sheet(trials, ["arm"]), None, seed=0)
    arm = summary.arms["arm"]
    assert (summary.headline, summary.boxes, summary.tall_boxes) == ("box_accuracy", 2, 1)
    assert (arm.box_accuracy, arm.box_accuracy_without_tall) == (0.5, 1)
    assert (arm.crop_holds_box, arm.crop_holds_box_without_tall) == (0.5, 1)


def test_boxes_are_ranked_by_size_within_their_own_source():
    trials = [
        trial(source, least + n, none={"anls": 0.5}, zoom={"anls": [1, 0.5, 0.5, 0.5, 0][n]})
        for source, least in (("small", 1), ("large", 50))
        for n in reversed(range(5))
    ]
    bands = gain_by_box_size(Sheet(trials, ["none", "zoom"]), "zoom", "none", "anls")
    assert [(band.wins, band.losses) for band in bands] == [(2, 0), (0, 0), (0, 0), (0, 0), (0, 2)]
    assert bands[0].gain == 0.5


def test_box_statistics_sort_boxes_by_their_share_of_the_image():
    sheet = Sheet([trial(side=side, arm={}) for side in (5, 5, 20, 50)], ["arm"])
    statistics = box_statistics(sheet, "mine")
    assert (statistics.classes, statistics.tall) == ([0.5, 0.25, 0.25], 1)
    assert statistics.side**2 == pytest.approx(statistics.area * 100**2) == 737.5


@pytest.mark.parametrize("values", [[0, 0], [0, 1088], [-0.07, 0.31], [0.9, 1]])
def test_an_axis_takes_in_its_values(values):
    axis = Axis.over(values)
    assert 2 <= len(axis.ticks) <= 8
    assert all(0 <= axis.share(value) <= 1 for value in values)


def test_absent_questions_count_in_their_own_scores_alone():
    replies = [("A.", "verified"), ("b", "verified"), ("a", "unverified"), ("", "not_found")]
    trials = [trial(arm={"answer": answer, "status": status}) for answer, status in replies]
    for status in ("not_found", "not_found", "not_found", "verified", "unverified"):
        asked = trial(arm={"answer": "", "status": status, "confidence": 0.9})
        trials.append(replace(asked, answers=(), box=None, is_absent=True))
    arm = summarise(Sheet(trials, ["arm"]), None, seed=0).arms["arm"]
    assert (arm.n, arm.exact, arm.not_found, arm.reliability) == (4, 0.5, 0.25, [])
    assert (arm.verified, arm.verified_precision) == (0.5, 0.5)
    assert (arm.absent, arm.absent_not_found, arm.absent_verified) == (5, 0.6, 0.2)


def test_the_calibration_error_weighs_each_bins_gap_by_its_answers():
    replies = [("a", 1.0), ("a", 0.9), ("b", 0.95), ("b", 0.3), ("a", None)]
    trials = [trial(arm={"answer": answer, "confidence": sure}) for answer, sure in replies]
    arm = summarise(Sheet(trials, ["arm"]), None, seed=0).arms["arm"]
    bins = [(each.low, each.n, each.right) for each in arm.reliability]
    assert bins == [(0.3, 1, 0), (0.9, 3, 2 / 3)]
    assert arm.calibration_error == pytest.approx((0.3 + 3 * (0.95 - 2 / 3)) / 4)
