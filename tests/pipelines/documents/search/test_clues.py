import pytest

from viscot.pipelines.documents.search.clues import Clue, printed_numbers


@pytest.mark.parametrize(
    ("question", "asked", "pages"),
    [
        ("What is the fee on page 14?", "What is the fee on this page?", [14]),
        ("What is the fee in page 14?", "What is the fee in this page?", [14]),
        ("On p. 3, who signed?", "On this page, who signed?", [3]),
        ("WHO SIGNED PAGE 2 OF 30?", "WHO SIGNED this page?", [2]),
        ("Who is on pages 3 to 5 and 9?", "Who is on this page?", [3, 4, 5, 9]),
        ("Who is on the 2nd slide?", "Who is on this page?", [2]),
        ("Who is on the third page?", "Who is on this page?", [3]),
        ("Who is on the second to last page?", "Who is on this page?", [29]),
        ("Who is on the cover?", "Who is on this page?", [1]),
        ("Who is on the back cover?", "Who is on this page?", [30]),
        ("Wer steht auf Seite 7?", "Wer steht ?", [7]),
        ("Wer steht auf der letzten Seite?", "Wer steht ?", [30]),
        ("Qui signe à la page 7 ?", "Qui signe  ?", [7]),
        ("Кто на странице 7?", "Кто ?", [7]),
        ("第7页是谁", "是谁", [7]),
    ],
)
def test_a_clue_names_pages_and_leaves_the_question(question, asked, pages):
    clue = Clue.of(question)
    assert (clue.question, clue.pages(30, {}, {})) == (asked, pages)


@pytest.mark.parametrize(
    "question",
    [
        "What does the policy cover?",
        "Who signed the cover letter?",
        "Which page is it on?",
        "What is on the page I sent?",
        "Is the homepage 2 years old?",
        "What is the price per page?",
    ],
)
def test_other_wording_is_no_clue(question):
    assert Clue.of(question) == Clue(question)


@pytest.mark.parametrize("footer", ["7", "- 7 -", "Page 7 of 12", "7 / 12", "7 Annual report"])
def test_a_pages_number_is_read_at_its_edge(footer):
    assert 7 in printed_numbers("Words\n" * 9 + footer)


def test_a_number_that_no_neighbour_continues_is_not_the_pages():
    assert Clue.of("page 2").pages(5, {}, {4: {2}, 5: {9}}) == [2]
