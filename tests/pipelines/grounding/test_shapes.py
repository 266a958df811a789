import pytest

from viscot.pipelines.grounding.shapes import SHAPES, has_shape


@pytest.mark.parametrize(
    ("kind", "line", "values"),
    [
        ("date", "On 25/12/2026 10:15", ["25/12/2026"]),
        ("date", "24-03-202622:02:55", ["24-03-2026"]),
        ("date", "27/05/20268:07 PM", ["27/05/2026"]),
        ("date", "27/05/2026: paid", ["27/05/2026"]),
        ("date", "27/05/2012:30", ["27/05/20"]),
        ("date", "18/03/2609:03", ["18/03/26"]),
        ("date", "from 2026-04-03 to 3. April 2026", ["2026-04-03", "3. April 2026"]),
        ("date", "Mar 26, 2024 or 1st of May 2025", ["Mar 26, 2024", "1st of May 2025"]),
        ("date", "Tel 03-4161 8936, v1.2.3", []),
        ("time", "opens 8:30 am, 22:02:55", ["8:30 am", "22:02:55"]),
        ("amount", "1,501.20 or 1.234,57 or $40", ["1,501.20", "1.234,57", "40"]),
        ("amount", "6.00% on 03.04.2026", []),
        ("phone", "Fax (545) 555-6428", ["(545) 555-6428"]),
        ("email", "to ada@example.com.", ["ada@example.com"]),
        ("web", "ada@example.com, www.example.org/a.", ["www.example.org/a"]),
    ],
)
def test_values_are_found_in_a_line(kind, line, values):
    assert [match[0] for match in SHAPES[kind].finditer(line)] == values


@pytest.mark.parametrize(
    "address",
    ["184 Harbour Road Perth 18583", "Hauptstraße 5, 10115 Berlin", "Flat B, London SW1A 1AA"],
)
def test_addresses_of_several_countries_look_like_addresses(address):
    assert has_shape(address, "address")
    assert not has_shape("Quillon Supplies LLC", "address")
