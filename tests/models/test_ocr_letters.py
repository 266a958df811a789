import numpy as np

from viscot.models.ocr_letters import Rival, letters_in

ALPHABET = ["", "a", "b", "c", " "]


def read(*steps):
    chances = np.array([[step.get(sign, 0) for sign in ALPHABET] for step in steps])
    return letters_in(chances, ALPHABET, len(steps))


def test_a_character_counts_once_unless_a_blank_parts_it_from_the_next():
    got = read({"a": 1}, {"a": 1}, {"": 1}, {"a": 0.5}, {" ": 1}, {"b": 1}, {"": 1}, {"": 1})
    assert (got.text, got.scores) == ("aa b", [1, 0.5, 1, 1])
    assert got.centres == [0.5 / 8, 3.5 / 8, 5.5 / 8]


def test_runners_up_replace_a_character_drop_it_or_come_between_two():
    got = read({"a": 0.5, "c": 0.25, "": 0.25}, {"": 0.8, "c": 0.2}, {"b": 1})
    assert got.rivals == [Rival(0, 1, "", 0.5), Rival(0, 1, "c", 0.5), Rival(1, 1, "c", 0.25)]


def test_a_neighbours_smear_is_no_runner_up():
    assert read({"a": 1}, {"": 0.6, "a": 0.2, "b": 0.2}, {"b": 1}).rivals == []


def test_a_character_that_lasts_is_neither_dropped_nor_replaced():
    assert read({"a": 0.5, "": 0.25, "c": 0.25}, {"a": 1}).rivals == [Rival(0, 0, "c", 0.5)]


def test_a_blank_line_has_no_score():
    assert (read({"": 1}).text, read({"": 1}).score) == ("", 0)
