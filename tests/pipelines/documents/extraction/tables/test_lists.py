"""Arrays of plain values."""

import pytest

from support.arrays import Filed

TEXT = {"type": "string"}
EMAIL = {"type": "string", "format": "email"}
SKILLS = ["Welding", "Wiring (low, high)", "First aid"]


@pytest.mark.parametrize(
    "listed",
    [
        "Skills: Welding, Wiring (low, high), First aid.",
        "Skills:   Welding; Wiring (low, high); First aid",
        "Skills: Welding, Wiring (low, high),\nFirst aid",
        "Skills\n• Welding\n• Wiring (low, high)\n• First aid",
        "Skills:\n1. Welding\n2. Wiring (low,\n   high)\n3. First aid",
        "Skills\n1.  Welding\n2.  Wiring (low, high)\n3.  First aid",
        "Skills\n  Welding\n  Wiring (low, high)\n  First aid",
    ],
)
async def test_a_list_follows_its_label(listed):
    opening = "Ana Keller has worked in a shipyard for the last twelve years."
    page = f"{opening}\n\n{listed}\nLanguages: Dutch, Czech"
    data, fields = await Filed(page).array(TEXT, "skills")

    assert data == SKILLS
    assert fields["/0"].evidence[0].text == "Welding"


async def test_commas_within_numbers_part_nothing():
    data, _ = await Filed("Readings: 1,5; 2,25; 10,5").array({"type": "number"}, "readings")
    assert data == [1.5, 2.25, 10.5]


async def test_a_column_gives_plain_values():
    page = "Name         City     Age\nAna Keller   Graz      41\nHugo Rossi   Porto     37"
    data, _ = await Filed(page, cities="city").array(TEXT, "cities")
    assert data == ["Graz", "Porto"]


async def test_every_value_of_a_format_is_given_once():
    pages = (
        "Write to ana@example.org or hugo@example.org.",
        "Email: ana@example.org, ida@example.org",
    )
    data, _ = await Filed(*pages).array(EMAIL, "emails")
    assert data == ["ana@example.org", "hugo@example.org", "ida@example.org"]


async def test_a_long_file_says_where_it_was_searched():
    file = Filed(*["Write to ana@example.org."] * 9, likely=[1, 5])
    await file.array(EMAIL, "emails")
    assert ["pages 1, 5 only" in warning.message for warning in file.dossier.warnings] == [True]


async def test_a_list_under_another_label_is_not_taken():
    data, _ = await Filed("Languages: Dutch, Czech").array(TEXT, "allergies")
    assert data == []
