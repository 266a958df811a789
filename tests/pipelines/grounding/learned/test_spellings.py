from dataclasses import replace

import pytest

from support.reading import typed
from viscot.models.ocr_letters import Rival
from viscot.pipelines.grounding.learned.spellings import Spellings
from viscot.pipelines.pages.spans import Span
from viscot.pipelines.pages.words import Layout

KNOWN = Spellings(["Northgate Freight Ltd", "Quayside Freight Ltd", "Unit 4027, Dock Road"])


def span(read, rivals):
    """`rivals` are by word."""
    lines = [
        replace(line, words=tuple(replace(w, rivals=rivals.get(w.text, ())) for w in line.words))
        for line in typed(read)
    ]
    return Span.of(Layout(lines).tokens)


@pytest.mark.parametrize(
    ("word", "rival"),
    [
        ("Frelght", Rival(3, 4, "i", 0.1)),
        ("Fre1ght", Rival(3, 4, "i", 0.1)),
        ("Freght", Rival(3, 3, "i", 0.1)),
        ("Freilght", Rival(4, 5, "", 0.1)),
    ],
)
def test_ocrs_second_choice_of_a_letter_wins_where_known_answers_have_it(word, rival):
    assert KNOWN.mended(span(f"Acme\n{word} Ltd", {word: (rival,)})) == "Acme Freight Ltd"


@pytest.mark.parametrize(("firms", "text"), [(30, "Acme Pty Ltd"), (1, "Acme Ply Ltd")])
def test_a_word_that_many_answers_have_outweighs_a_fairly_sure_reading(firms, text):
    known = Spellings(f"{'x' * (1 + n)}{end} Pty Ltd" for n, end in enumerate("ab" * firms))
    assert known.mended(span("Acme Ply Ltd", {"Ply": (Rival(1, 2, "t", 0.005),)})) == text


def test_a_code_is_never_mended():
    read = span("LTO-402198", {"LTO-402198": (Rival(2, 3, "D", 0.99),)})
    assert KNOWN.mended(read) == "LTO-402198"


def test_a_letter_that_was_read_as_a_space_comes_back():
    read = span("Acme Fre ght Ltd", {"Fre": (Rival(3, 4, "i", 0.1),)})
    assert KNOWN.mended(read) == "Acme Freight Ltd"


@pytest.mark.parametrize(
    ("word", "rival"),
    [
        ("Frelght", Rival(3, 4, "j", 0.9)),  # OCR never thought of the known letter
        ("Frelght", Rival(3, 4, "i", 1e-5)),
        ("Zymbulk", Rival(4, 5, "e", 0.3)),  # nothing like it is known
        ("4021", Rival(3, 4, "7", 0.99)),
        ("402I", Rival(3, 4, "1", 0.99)),
        ("4027B", Rival(4, 5, "", 0.99)),
        ("402", Rival(3, 3, "7", 0.99)),
        ("40271", Rival(4, 5, "", 0.99)),
    ],
)
def test_what_ocr_read_stands_otherwise_and_a_figure_always(word, rival):
    read = f"Unit {word} Dock Road"
    assert KNOWN.mended(span(read, {word: (rival,)})) == read
