"""Which table and which column a leaf gets, and how surely."""

from dataclasses import replace

import pytest

from support.arrays import DATE, Filed
from support.extracting import form
from support.reading import LETTER, LINE

BILL = """Bezeichnung        Menge     Preis      Betrag
Stahlwinkel           40      1,25       50,00
Akkuschrauber          7    189,00    1.323,00
Summe                                 1.373,00"""
GERMAN = {"bezeichnung": "description", "betrag": "amount", "menge": "quantity"}
PRICED = form(description="string", amount="number")


def exact(line):
    return replace(line, source="text_layer")


def statuses(fields, name):
    return [field.status for pointer, field in fields.items() if pointer.endswith(name)]


async def test_a_cell_has_its_own_box_and_the_pages_spelling():
    data, fields = await Filed(BILL, **GERMAN).array(PRICED)

    assert data[1] == {"description": "Akkuschrauber", "amount": 1323}
    (proof,) = fields["/1/amount"].evidence
    assert (proof.text, *proof.box) == ("1.323,00", 38 * LETTER, 2 * LINE, 46 * LETTER, 3 * LINE)


async def test_arithmetic_tells_the_columns_where_headings_mean_nothing():
    got = await Filed(BILL).values(amount="number", unit_price="number", quantity="integer")
    assert got == [(50, 1.25, 40), (1323, 189, 7)]


async def test_arithmetic_outweighs_a_heading_that_misleads():
    file = Filed(BILL, menge="amount")
    assert await file.priced() == [("Stahlwinkel", 50), ("Akkuschrauber", 1323)]


async def test_a_leaf_with_no_column_is_not_found_in_every_item():
    item = form(description="string", amount="number", weight="number", due=DATE)
    data, fields = await Filed(BILL, **GERMAN).array(item)

    assert [(each["weight"], each["due"]) for each in data] == [(None, None)] * 2
    assert statuses(fields, "weight") == ["not_found"] * 2


async def test_items_may_nest_objects_and_be_described():
    price = form(net={"type": "number", "title": "Amount"})
    data, _ = await Filed(BILL, **GERMAN).array(form(description="string", price=price))
    assert data[0] == {"description": "Stahlwinkel", "price": {"net": 50}}


@pytest.mark.parametrize("page", [BILL, "Dear Ana,\nthank you for the 3 books.", ""])
async def test_nothing_is_given_where_no_table_fits(page):
    got = await Filed(page, **GERMAN).values(flight="string", departure=DATE, gate="string")
    assert got == []


async def test_of_two_tables_that_which_fits_is_taken():
    page = f"{BILL}\n\n\nDue           Fee\n13.04.2026    12,00\n13.05.2026    14,00"
    got = await Filed(page, **GERMAN).values(due=DATE, fee="number")
    assert got == [("2026-04-13", 12), ("2026-05-13", 14)]


async def test_a_caption_tells_tables_under_one_header_apart():
    page = """Earnings
Description      Amount
Salary          2000.00
Overtime         150.00

Deductions
Description      Amount
Pension          120.00
Union fee         15.00"""
    data, _ = await Filed(page).array(PRICED, "deductions")
    assert [item["description"] for item in data] == ["Pension", "Union fee"]


async def test_a_heading_and_arithmetic_verify_a_cell_but_not_letters_that_ocr_read():
    _, read = await Filed(BILL, **GERMAN).array(PRICED)
    _, layer = await Filed(BILL, change=exact, **GERMAN).array(PRICED)

    assert statuses(read, "amount") == statuses(layer, "description") == ["verified"] * 2
    assert statuses(read, "description") == ["unverified"] * 2


async def test_a_misread_figure_is_not_verified():
    _, fields = await Filed(BILL.replace("  50,00", "  58,00"), **GERMAN).array(PRICED)
    assert statuses(fields, "amount") == ["unverified", "verified"]
    assert fields["/0/amount"].confidence < fields["/1/amount"].confidence


async def test_a_heading_alone_verifies_nothing():
    page = "Description    Weight\nAnvil            25.5\nHammer            1.2"
    _, fields = await Filed(page, change=exact).array(form(description="string", weight="number"))
    assert {field.status for field in fields.values()} == {"unverified"}


async def test_items_beyond_the_most_are_warned_of():
    file = Filed(BILL, **GERMAN)
    data, _ = await file.array(PRICED, maxItems=1)

    assert [item["amount"] for item in data] == [50]
    (warning,) = file.dossier.warnings
    assert warning.code == "items_left_out"
    assert "2 items" in warning.message


async def test_words_beside_figures_do_not_make_a_table_that_of_any_schema():
    page = "Description    Weight\nAnvil            25.5\nHammer            1.2"
    assert await Filed(page).values(name="string", birth_date=DATE, salary="number") == []


@pytest.mark.parametrize("heading", ["Weight", "Hours", "Result"])
async def test_a_measure_is_no_amount_though_it_multiplies_and_adds_up(heading):
    page = BILL.replace("Betrag", heading).replace("Preis", " Each")
    data, _ = await Filed(page, change=exact, **GERMAN).array(PRICED)
    assert not any(item["amount"] for item in data)


async def test_tenths_under_a_strange_heading_are_no_amounts():
    page = "Description     Lux\nHall           25.5\nStairs         11.2\nIn all         36.7"
    assert await Filed(page).priced() == []


async def test_whole_numbers_under_a_strange_heading_are_not_verified_as_amounts():
    page = """Description   Servings   Each   Calories
Porridge             2    150        300
Soup                 3    120        360
In all                               660"""
    _, fields = await Filed(page, change=exact).array(PRICED)
    assert statuses(fields, "amount") == ["unverified"] * 2


async def test_a_leaf_is_surely_absent_only_if_no_spare_column_could_hold_it():
    page = "Description    Amount{}\nAnvil           25.50{}\nHammer           1.20{}"
    item = form(description="string", amount="number", weight="number")
    _, bare = await Filed(page.format("", "", "")).array(item)
    _, spare = await Filed(page.format("    Wt   Ht", "    40   12", "     2   31")).array(item)

    assert bare["/0/weight"].status == spare["/0/weight"].status == "not_found"
    assert spare["/0/weight"].confidence < 0.9 <= bare["/0/weight"].confidence


async def test_an_empty_cell_is_not_surely_absent_since_its_row_may_be_cut_wrongly():
    page = """Description     Debit    Credit
Rent           800.00
Salary                  2100.00
Groceries       54.20
Fuel            61.00"""
    _, fields = await Filed(page).array(form(description="string", debit="number", credit="number"))
    assert fields["/1/debit"].status == "not_found"
    assert fields["/1/debit"].confidence < 0.9
