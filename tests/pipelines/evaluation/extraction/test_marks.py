import random

import pytest

from viscot.pipelines.documents.extraction.results import Field
from viscot.pipelines.evaluation.extraction.marks import failed, marked
from viscot.pipelines.evaluation.extraction.summary import summarise


def rows(*pairs):
    return {"rows": [{"name": name, "sum": amount} for name, amount in pairs]}


def verified(*pointers):
    return {pointer: Field("", "verified", 0.9) for pointer in pointers}


@pytest.mark.parametrize(
    ("truth", "value", "is_right", "is_loosely_right"),
    [
        (9, 9.0, True, True),
        (1.97, 197, False, False),
        (197, "1.97", False, False),
        (471102, "471102", True, True),
        (19.5, 119.5, False, False),
        (-4.0, 4.0, False, False),
        (0, None, False, False),
        (1, True, False, False),
        (False, False, True, True),
        (False, None, False, False),
        ("2026-03-04", "2026-03-04", True, True),
        ("2026-03-04", "2026-04-03", False, False),
        ("2026-03-04", "2026", False, False),
        ("Bei Spiel GmbH", "BEISPIEL GmbH.", True, True),
        ("Balloons", "Balloons, red", False, True),
        ("Balloons, red", "balloons", False, True),
        ("Balloons", "", False, False),
        (None, None, True, True),
        ("", None, True, True),
        (None, 0, False, False),
    ],
)
def test_a_leaf_is_judged_by_its_kind(truth, value, is_right, is_loosely_right):
    [mark] = marked({"a": truth}, {"a": value}, {}).leaves
    assert (mark.is_right, mark.is_loosely_right) == (is_right, is_loosely_right)


def test_what_is_not_labelled_is_not_marked():
    marks = marked(
        {"a/b": {"c": 1}}, {"a/b": {"c": 1, "d": 2}} | rows(("x", 1)), verified("/a~1b/c")
    )
    assert [(mark.field, mark.status) for mark in marks.leaves] == [("/a~1b/c", "verified")]
    assert not marks.items and not marks.arrays


def test_a_null_for_an_object_or_an_array_leaves_room_for_nothing():
    marks = marked({"to": None, "rows": None}, {"to": {"a": "x", "b": None}} | rows(("x", 1)), {})
    scores = summarise([marks])
    assert (scores.overall.absent, scores.overall.invented) == (2, 1)
    assert (scores.arrays["/rows"].precision, scores.arrays["/rows"].recall) == (0, None)


def test_items_are_matched_one_to_one_in_any_order():
    pairs = [("bolt", 1), ("bolt", 1), ("bolt", 2), ("bolt, long", 2), ("nut", 1)]
    for seed in range(10):
        given = random.Random(seed).sample([*pairs, ("bolt", 1)], 6)
        array = summarise([marked(rows(*pairs), rows(*given), {})]).arrays["/rows"]
        assert (array.precision, array.recall, array.f1) == pytest.approx((5 / 6, 1, 10 / 11))


def test_an_item_with_fewer_labels_does_not_take_anothers_only_match():
    truth = {"rows": [{"name": "bolt"}, {"name": "bolt", "sum": 1}]}
    assert marked(truth, rows(("bolt", 1), ("bolt", 2)), {}).is_right


def test_columns_count_the_cells_of_wrong_missed_and_surplus_items():
    truth = rows(("bolt", 1), ("nut", 2), ("washer", 3), ("saw", 4))
    given = rows(("Total", 10), ("washer, flat", 3), ("nut", 20), ("bolt", 1))
    fields = verified("/rows/0/sum", "/rows/3/sum", "/rows/3/name")
    array = summarise([marked(truth, given, fields)]).arrays["/rows"]
    assert (array.f1, array.loose_f1) == (1 / 4, 2 / 4)
    assert {name: (each.n, each.right) for name, each in array.columns.items()} == {
        "/rows/*/name": (5, 2 / 5),
        "/rows/*/sum": (5, 2 / 5),
    }
    assert array.cells.verified_precision == pytest.approx(2 / 3)
    assert array.cells.not_found == 1 / 4


def test_an_item_is_right_only_with_the_arrays_inside_it():
    truth = {"rows": [{"name": "a", "tags": ["x", "y"]}, {"name": "b", "tags": []}]}
    given = {"rows": [{"name": "b", "tags": ["z"]}, {"name": "a", "tags": ["y", "x"]}]}
    arrays = summarise([marked(truth, given, {})]).arrays
    assert (arrays["/rows"].f1, arrays["/rows/*/tags"].f1) == (0.5, 0.8)


def test_all_is_wrong_in_a_file_that_failed():
    scores = summarise([failed({"a": 1, "b": None} | rows(("x", 1)))])
    assert (scores.overall.n, scores.overall.right, scores.overall.invented) == (2, 0, 0)
    assert (scores.arrays["/rows"].recall, scores.arrays["/rows"].f1) == (0, 0)


def test_shares_are_over_all_files_and_intervals_resample_them():
    truth = {"a": 1, "b": "x", "c": None}
    files = [
        marked(truth, truth, verified("/a", "/b")),
        marked(truth, {"a": 2, "b": None, "c": "y"}, verified("/a")),
    ]
    scores = summarise(files)
    overall = scores.overall
    assert (overall.right, overall.verified, overall.not_found) == (0.5, 0.5, 0.25)
    assert (overall.verified_precision, overall.invented) == (pytest.approx(2 / 3), 1)
    assert (overall.intervals["right"].low, overall.intervals["right"].high) == (0, 1)
    assert scores.fields["/b"].verified_precision == 1
    assert summarise(files, originals=["same", "same"]).overall.intervals["right"].low is None
