"""Answers that stand in a table's cell."""

from dataclasses import replace

import pytest

from support.proving import Typed, asked, looks, place, prompts, saying
from support.reading import typed
from viscot.pipelines.grounding import Need
from viscot.pipelines.grounding.cells import lookups
from viscot.pipelines.pages.words import Layout

ACCOUNTS = """\
Statement of the club's funds
                                 March 31,      March 31,
                                   2025           2024
Subscriptions                         4,120          3,980
Boat hire                               915          1,044
Other boat hire                          61             73
Total income                          5,096          5,097
Repairs                               (310)          (288)
"""
YEARS = "                        2025           2024\n"


class Layer(Typed):
    async def read(self, page):
        reading = await super().read(page)
        lines = tuple(replace(line, source="text_layer") for line in reading.lines)
        return replace(reading, lines=lines)


def cells(question, page):
    found = lookups(layout := Layout(typed(page)), Need.of(question, layout))
    return [cell.span.text for each in found for cell in each.named]


@pytest.mark.parametrize(
    ("question", "cell"),
    [
        ("What was the boat hire in 2024?", "1,044"),
        ("what is other boat hire for FY2025?", "61"),
        ("What was the club's total income on March 31, 2024?", "5,097"),
        ("What was the amount of repairs in 2024?", "(288)"),
    ],
)
async def test_a_row_and_a_heading_name_a_cell_whichever_the_model_reads(question, cell):
    got = await asked(saying("4,120"), question, reader=Layer(ACCOUNTS))
    assert (got.text, got.status) == (cell, "unverified")
    assert got.evidence[0].box == place(cell, ACCOUNTS)


async def test_a_cell_is_verified_if_the_model_picks_it_from_its_row():
    engine = saying("1,044")
    got = await asked(engine, "What was the boat hire in 2024?", reader=Layer(ACCOUNTS))
    assert (got.text, got.status, looks(engine)) == ("1,044", "verified", 0)
    assert "March 31, 2025: 915\nBoat hire, March 31, 2024: 1,044\n" in prompts(engine)[0]


@pytest.mark.parametrize("when", ["in 2023", "on March 31, 2023"])
async def test_a_year_that_the_table_lacks_is_not_verified_however_its_readers_agree(when):
    got = await asked(saying("1,044"), f"What was the boat hire {when}?", reader=Layer(ACCOUNTS))
    assert got.status != "verified"


@pytest.mark.parametrize(
    "figure", ["2 345,67", "2\u2019345.67", "2 345,678", "- 1,300", "(3.4)%", "10 - 20"]
)
def test_a_cell_is_given_whole_with_its_signs(figure):
    page = f"{YEARS}Sales                    100           {figure}"
    assert cells("What were the sales in 2024?", page) == [figure]


@pytest.mark.parametrize(
    ("question", "label", "more"),
    [
        ("What was the tax on sales in 2024?", "Sales", ""),
        ("What was the change in sales in 2024?", "Sales", ""),
        ("What were the online sales in 2024?", "Sales", ""),
        ("What were the sales online in 2024?", "Sales", "Sales online were 12% of all."),
        ("What were the sales of Asia in 2024?", "Sales", "Asia\nNet sales  300  400"),
        ("What were the sales in the year 2024 less 2023?", "Sales", ""),
        ("What were the sales in 2024 in the 3.1 plan?", "Sales", ""),
        ("How does the club record sales in 2024?", "Sales", ""),
        ("What were the current assets in 2024?", "Noncurrent assets", ""),
        ("What were Asia's sales in 2024?", "Sales", "Asia\nNet sales  300  400"),
        ("What was the interest income in 2024?", "International income", ""),
        ("How many male staff in 2024?", "Female staff", ""),
        ("What were the class C shares in 2024?", "Class B shares", ""),
    ],
)
def test_a_cell_does_not_answer_a_question_that_asks_for_more_or_less(question, label, more):
    page = f"{YEARS}{label:25}100            200\n{more}"
    assert cells(question, page) == []
    assert cells(f"What was the {label} in 2024?", page) == ["200"]


def test_a_receipts_summary_of_tax_is_not_its_total():
    page = "Total paid  7.00\nSummary     Amount      Tax\nTotal         6.49     0.51"
    assert cells("What is the total amount paid?", page) == []
