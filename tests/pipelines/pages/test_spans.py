import pytest

from support.reading import LETTER, LINE, typed
from viscot.pipelines.boxes import Box
from viscot.pipelines.pages.matcher import aligned
from viscot.pipelines.pages.words import Layout, tokens_of


def spans(page, text, least=None):
    return aligned(Layout(typed(page)), tokens_of(text), least)


@pytest.mark.parametrize(
    ("page", "asked", "printed"),
    [
        ("Due: $1,501.20 today", "1501.2", "$1,501.20"),
        ("Summe 1.234,57 € brutto", "1234.57", "1.234,57 €"),
        ("Balance -45.00", "45.00", "-45.00"),
        ("Balance -$45.00", "45.00", "-$45.00"),
        ("Only $.99 each", "99", "$.99"),
        ("Rate .5%", "5", ".5%"),
        ("Room No.5", "5", "5"),
        ("Refund (25.00)", "25.00", "(25.00)"),
        ("Credit 15.00- today", "15.00", "15.00-"),
        ("Low \u20135 °C", "5", "\u20135 °C"),
        ("Lead <0.5", "0.5", "<0.5"),
        ("Group A+, in C++.", "a", "A+"),
        ("Group A+, in C++.", "c", "C++"),
        ("नाम: राहुल शर्मा", "राहुल शर्मा", "राहुल शर्मा"),
        ("Pages 10-45", "45", "45"),
        ("Rate 7.5% a year", "7.5", "7.5%"),
        ("2 $4.00", "2", "2"),
        ("Cash  11,258 $      12,277", "11258", "11,258"),
        ("Total  11,25 $", "11.25", "11,25 $"),
        ("Call (545) 555-6428 now", "545 555 6428", "(545) 555-6428"),
        ("Call +1 452 555 7808", "1 452 555 7808", "+1 452 555 7808"),
        ("by Acme (UK), London", "acme uk", "Acme (UK)"),
        ("im Café München.", "cafe munchen", "Café München"),
        ("Straße 5", "strasse", "Straße"),
    ],
)
def test_a_span_has_the_pages_own_characters_with_their_signs(page, asked, printed):
    assert [span.text for span in spans(page, asked)] == [printed]


def test_a_span_within_a_word_is_boxed_without_the_rest_of_it():
    [span] = spans("Date:25/12/2026", "25/12/2026")
    assert span.box == Box(5 * LETTER, 0, 15 * LETTER, LINE)


def test_a_span_has_a_piece_on_each_line():
    [span] = spans("To: 12 Quay Road,\n    Leeds", "12 Quay Road, Leeds")
    assert [piece.text for piece in span.pieces] == ["12 Quay Road,", "Leeds"]


def test_a_misread_figure_is_found_only_when_that_is_asked_for():
    assert not spans("Code 48213", "48218")
    assert [span.text for span in spans("Code 48213", "48218", least=0.7)] == ["48213"]


def test_a_box_parts_a_line_between_its_words():
    inside, outside = Layout(typed("Total: 9.00 net")).parted(Box(65, 0, 112, LINE))
    assert [run.text for run in inside.runs] == ["9.00"]
    assert [run.text for run in outside.runs] == ["Total:", "net"]
