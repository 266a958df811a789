"""Finding a table's rows and cells, however it is laid out."""

import random
from dataclasses import replace

import pytest

from support.arrays import DATE, Filed
from support.extracting import form
from viscot.models.ocr import Word

ORDER = """Hill Supplies                     Order 4471

Description          Quantity    Price    Amount
Steel bolts M8             40     1.25     50.00
Cordless drill              2   189.00    378.00
Work bench                  1   745.00    745.00
                              Subtotal  1,173.00
                               VAT 20%    234.60
                                 Total  1,407.60
"""
ORDERED = [("Steel bolts M8", 50), ("Cordless drill", 378), ("Work bench", 745)]


def moved(by, slant=0):
    def change(line):
        words = []
        for word in line.words:
            x0, y0, x1, y1 = word.edges
            words.append(Word(word.text, (x0, y0 + by(word), x1, y1 + by(word))))
        return replace(line, words=tuple(words), slant=slant)

    return change


async def test_sums_and_taxes_under_the_items_are_no_items():
    assert await Filed(ORDER).priced() == ORDERED


@pytest.mark.parametrize(("slope", "as_read"), [(-0.04, -0.04), (0.04, 0.03), (0.01, 0)])
async def test_a_skewed_page_keeps_its_rows(slope, as_read):
    skewed = moved(lambda word: 30 + slope * word.edges[0], as_read)
    assert await Filed(ORDER, change=skewed).priced() == ORDERED


async def test_cells_that_were_read_as_one_line_are_parted():
    page = """No Description       Quantity Price    Amount
 1 Steel bolts M8          40  1.25     50.00
 2 Drill with two packs     2 189.00   378.00
 3 Bench                    1 745.00   745.00"""
    got = await Filed(page).values(description="string", quantity="integer", price="number")
    assert got == [
        ("Steel bolts M8", 40, 1.25),
        ("Drill with two packs", 2, 189),
        ("Bench", 1, 745),
    ]


async def test_wrapped_words_are_joined_and_notes_are_not():
    page = """Description                  Amount
Cleaning of the windows on   120.00
both floors
Ladder                        45.50
Delivered on Monday
Paint for the garden gate     18.00
Batch: 4471"""
    assert await Filed(page).priced() == [
        ("Cleaning of the windows on both floors", 120),
        ("Ladder", 45.5),
        ("Paint for the garden gate", 18),
    ]


async def test_figures_may_stand_in_the_middle_of_a_tall_row():
    page = """Description                  Amount

Cleaning of the windows on
both floors and of the       120.00
glass roof

Ladder                        45.50"""
    assert await Filed(page).priced() == [
        ("Cleaning of the windows on both floors and of the glass roof", 120),
        ("Ladder", 45.5),
    ]


async def test_a_last_figure_may_stand_at_the_foot_of_its_row():
    page = """Description     Quantity    Price    Amount
Bolts                 40     1.25
                                      50.00
Drill                  2   189.00
                                     378.00"""
    assert await Filed(page).priced() == [("Bolts", 50), ("Drill", 378)]


async def test_a_header_may_have_several_lines():
    page = """                     Unit     Gross
Description         price    weight
Anvil               80.00      25.5
Hammer              12.00       1.2"""
    got = await Filed(page).values(description="string", gross_weight="number", unit_price="number")
    assert got == [("Anvil", 25.5, 80), ("Hammer", 1.2, 12)]


async def test_an_empty_cell_is_null_and_the_others_keep_their_columns():
    page = """Date          Description     Debit    Credit
13.03.2026    Rent           800.00
14.03.2026    Salary                  2100.00
15.03.2026    Groceries       54.20"""
    got = await Filed(page).values(date=DATE, credit="number", debit="number")
    assert got == [
        ("2026-03-13", None, 800),
        ("2026-03-14", 2100, None),
        ("2026-03-15", None, 54.2),
    ]


async def test_a_till_roll_needs_no_header():
    page = """Corner Cafe

Flat white       3.40
Cheese roll      4.10
Apple juice      2.50
Total           10.00
Cash            20.00
Change          10.00"""
    assert await Filed(page).priced() == [
        ("Flat white", 3.4),
        ("Cheese roll", 4.1),
        ("Apple juice", 2.5),
    ]


async def test_words_may_have_a_line_of_their_own_over_their_figures():
    page = """Green tea
  4012345   2 x 1.50     3.00
Rye bread
  4012399   3 x 2.20     6.60
Total                    9.60"""
    got = await Filed(page).values(description="string", quantity="integer", amount="number")
    assert got == [("Green tea", 2, 3), ("Rye bread", 3, 6.6)]


@pytest.mark.parametrize(
    "amounts", [[5, 5, 7], [2, 3, 5, 4, 6], [4, 4, 1, 2, 3, 9, 8]], ids=["twins", "sum", "long"]
)
async def test_an_item_that_happens_to_equal_those_before_it_stays(amounts):
    lines = [f"Thing {'abcdefg'[n]}      {amount:>5.2f}" for n, amount in enumerate(amounts)]
    page = "\n".join(["Description  Amount", *lines, f"In all       {sum(amounts):>5.2f}"])
    assert [amount for _, amount in await Filed(page).priced()] == amounts


async def test_a_row_with_few_cells_is_an_item_if_the_sum_counts_it():
    page = """Description     Quantity    Price    Amount
Bolts                 40     1.25     50.00
Drill                  2   189.00    378.00
Delivery                               9.00
Subtotal                             437.00
Deposit paid                         100.00"""
    assert await Filed(page).priced() == [("Bolts", 50), ("Drill", 378), ("Delivery", 9)]


async def test_a_table_of_words_alone_takes_its_first_row_for_the_header():
    page = """Name           Role         City
Ana Keller     Chair        Graz
Hugo Rossi     Treasurer    Porto"""
    got = await Filed(page).values(city="string", name="string")
    assert got == [("Graz", "Ana Keller"), ("Porto", "Hugo Rossi")]


async def test_years_may_be_headings():
    page = """                    2025      2024
Cash              11,258    12,277
Receivables        1,803     1,550
Stock             14,215    12,242
In all            27,276    26,069"""
    got = await Filed(page).values(**{"name": "string", "2024": "integer"})
    assert got == [("Cash", 12277), ("Receivables", 1550), ("Stock", 12242)]


async def test_chinese_whole_amounts_are_read():
    page = """品名          数量      金额
螺丝            40       500
电钻             2      3780
合计                    4280"""
    file = Filed(page, 品="description", 名="description", 金="amount", 额="amount")
    assert await file.priced() == [("螺丝", 500), ("电钻", 3780)]


@pytest.mark.parametrize("seed", range(4))
async def test_whatever_a_page_holds_each_value_is_printed_on_it(seed):
    chance = random.Random(seed)
    words = [
        "Description",
        "Amount",
        "Name:",
        "tea",
        "•",
        "-",
        "€",
        "1",
        "2",
        "0",
        "3.00",
        "1.50",
        "19%",
        "2025",
        "x",
        "13.03.2026",
        "茶",
        "....",
    ]

    def line():
        return "".join(
            chance.choice(words).ljust(chance.choice([2, 7, 14])) + " "
            for _ in range(chance.randrange(6))
        )

    for _ in range(10):
        pages = ["\n".join(line() for _ in range(chance.randrange(14))) for _ in range(2)]
        for item in form(description="string", amount="number"), {"type": "string"}:
            _, fields = await Filed(*pages).array(item, "name")
            for field in fields.values():
                assert bool(field.evidence) == (field.value is not None)
                assert all(each.text in pages[each.page - 1] for each in field.evidence)


async def test_a_tax_is_no_item_though_no_subtotal_comes_before_it():
    page = """Description      Amount
Cleaning         120.00
Ladder            45.00
VAT 20%           33.00
Total            198.00"""
    assert await Filed(page).priced() == [("Cleaning", 120), ("Ladder", 45)]
