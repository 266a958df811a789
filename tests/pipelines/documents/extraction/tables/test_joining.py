"""Tables that run over pages."""

import pytest

from support.arrays import Filed
from support.extracting import form

HEADER = "Description     Quantity    Price     Amount"
PROSE = "These terms apply to every order.\nThey are printed here in full."


def pages(count, repeats_header, carries):
    total = 0
    for page in range(count):
        lines = [f"Hill Supplies      Order 4471      Page {page + 1}", "", ""]
        lines += [HEADER] * (repeats_header or not page)
        lines += [f"{'Brought forward':<34}{total:>10.2f}"] * (carries and page > 0)
        for n in range(page * 9 + 1, page * 9 + 10):
            lines += [f"{'Spare part':<16}{n + 2:>8}{2.5:>9.2f}{(n + 2) * 2.5:>11.2f}"]
            total += (n + 2) * 2.5
        lines += [f"{'So far':<34}{total:>10.2f}"] * (carries or page == count - 1)
        yield "\n".join([*lines, *[""] * 8, "Mill Lane 4     Tel. 0316 5521     Graz"])


def amounts(count):
    return [("Spare part", (n + 3) * 2.5) for n in range(count * 9)]


@pytest.mark.parametrize("carries", [False, True])
@pytest.mark.parametrize("repeats_header", [False, True])
async def test_a_table_goes_on_past_footers_and_sums_carried_over(repeats_header, carries):
    assert await Filed(*pages(3, repeats_header, carries)).priced() == amounts(3)


@pytest.mark.parametrize("repeats_header", [False, True])
async def test_a_long_file_is_read_both_ways_from_a_likely_page_and_no_further(repeats_header):
    file = Filed(*[PROSE] * 4, *pages(5, repeats_header, True), *[PROSE] * 4, likely=[7, 1])

    assert await file.priced() == amounts(5)
    assert file.seen == {1, *range(4, 11)}


async def test_each_cell_names_its_own_page():
    _, fields = await Filed(*pages(2, True, False)).array(
        form(description="string", amount="number")
    )
    assert [fields[f"/{n}/amount"].evidence[0].page for n in (8, 9)] == [1, 2]


async def test_another_table_on_the_next_page_is_not_joined():
    other = """Payment         Number      Fee       Paid
Card                 7     1.00      20.00
Cheque               9     2.00      30.00"""
    assert await Filed(*pages(1, True, False), other).priced() == amounts(1)
