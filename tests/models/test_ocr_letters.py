import numpy as np
import pytest

from viscot.models.ocr_letters import Letters, Rival, letters_in, spelled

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


@pytest.mark.parametrize(
    ("text", "letter", "odds", "meant"),
    [
        ("Ms 0'Neil,", "O", 0.07, "Ms O'Neil,"),
        ("park1ng", "i", 0.4, "parking"),
        ("Tota1: due", "l", 0.2, "Total: due"),
        ("Gate1", "l", 0.07, "Gate1"),
        ("S0CKET", "O", 0.01, "S0CKET"),
        ("XKQ1PB", "I", 0.4, "XKQ1PB"),
        ("AB1E27", "I", 0.4, "AB1E27"),
        ("No1", "l", 0.4, "No1"),
    ],
)
def test_a_words_only_digit_yields_to_the_letter_that_was_nearly_read(text, letter, odds, meant):
    at = next(at for at, each in enumerate(text) if each.isdigit())
    got = spelled(Letters(text, [0.9] * len(text), [], [Rival(at, at + 1, letter, odds)]))
    assert (got.text, got.scores[at] < 0.5) == (meant, meant != text)
