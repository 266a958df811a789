import zipfile
from datetime import date, time, timedelta

import pytest
from openpyxl import Workbook

from support.pdfs import in_no_font
from viscot.models.errors import InputError
from viscot.pipelines.datasets import drafts, questions, stories, unpack, workbooks

HEADER, ROW = ["image", "question", "answer"], ["a.png", "Total?", "9.50"]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture(autouse=True)
def image(put):
    return put("a.png")


def book(*rows):
    made = Workbook()
    for row in rows:
        made.active.append(row)
    return made


def saved(made, path, part=SHEET, old=b"", new=b""):
    """With `old` replaced in one part, for what openpyxl does not write."""
    made.save(path)
    with zipfile.ZipFile(path) as zipped:
        parts = {name: zipped.read(name) for name in zipped.namelist()}
    assert old in parts[part]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in (parts | {part: parts[part].replace(old, new)}).items():
            zipped.writestr(name, content)
    return path


def read(data):
    warnings = []
    return list(questions(data, warn=warnings.append)), {w.code: w.message for w in warnings}


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (9.5, "0.00", "9.50"),
        (0.1 + 0.2, "General", "0.3"),
        (4006381333931, "General", "4006381333931"),
        (0, "General", "0"),
        (42, "00000", "00042"),
        ("007", "@", "007"),
        (0.125, "0.0%", "12.5%"),
        (1501.2, '_("$"* #,##0.00_)', "$1,501.20"),
        (True, "General", "TRUE"),
        (date(2026, 4, 3), "dd/mm/yyyy", "03/04/2026"),
        (date(2026, 4, 3), "DD.MM.YYYY", "03.04.2026"),
        (date(2026, 4, 3), r"d\.m\.yy", "3.4.26"),
        (date(2026, 4, 3), "d mmm yyyy", "3 Apr 2026"),
        (time(9, 5), "hh:mm", "09:05"),
        (timedelta(hours=30), "[h]:mm", "30:00"),
    ],
)
def test_an_answer_is_what_its_cell_shows(tmp_path, value, code, shown):
    made = book(HEADER, [*ROW[:2], value])
    made.active["C2"].number_format = code
    [found], warnings = read(saved(made, tmp_path / "q.xlsx"))
    assert (found.answers, warnings) == ((shown,), {})


def test_a_date_that_each_computer_shows_in_its_own_way_is_iso_with_a_warning(tmp_path):
    made = book(HEADER, [*ROW[:2], date(2026, 4, 3)])
    made.active["C2"].number_format = "mm-dd-yy"  # openpyxl's name for Excel's Short Date
    [found], warnings = read(saved(made, tmp_path / "q.xlsx"))
    assert found.answers == ("2026-04-03",) and "line 2" in warnings["dates_as_iso"]


def test_a_box_and_a_page_are_the_numbers_behind_their_cells(tmp_path):
    made = book([*HEADER, "x0", "y0", "x1", "y1", "Page #"], [*ROW, 1.202, 2.25, 30, 40, 1])
    for cell in made.active[2][3:]:
        cell.number_format = '0 "px"'
    [found], _ = read(saved(made, tmp_path / "q.xlsx"))
    assert (found.box, found.page) == ((1.202, 2.25, 30, 40), 1)


def test_every_visible_table_is_read_under_its_title_and_with_its_merged_cells(tmp_path):
    made = book(["Receipts"], [], [None, *HEADER], [None, *ROW], [None, None, "Tax?", 1], [" "])
    made.active.merge_cells("B4:B6")
    for name, rows in {
        "Notes": [["Hello"]],
        "May": [HEADER, [], ROW],
        "Old": [HEADER, ROW],
    }.items():
        sheet = made.create_sheet(name)
        list(map(sheet.append, rows))
    made["Old"].sheet_state = "hidden"
    found, warnings = read(saved(made, tmp_path / "q.xlsx", SHEET, b'ref="A1:D6"', b'ref="A1"'))
    assert [(each.line, each.text) for each in found] == [(4, "Total?"), (5, "Tax?"), (3, "Total?")]
    assert len({each.id for each in found}) == 3
    assert "'Notes' in q.xlsx has no header" in warnings["tables_not_read"]
    assert "'Old' in q.xlsx is hidden" in warnings["tables_not_read"]


def test_a_formula_gives_its_stored_result_and_fails_only_a_column_that_is_read(tmp_path):
    rows = [*ROW[:2], "=1+1"], [*ROW[:2], "=2+2"], [*ROW[:2], "#N/A"], [*ROW, "#N/A"]
    made = book([*HEADER, "notes"], *rows)
    path = saved(made, tmp_path / "q.xlsx", SHEET, b"<f>1+1</f><v />", b"<f>1+1</f><v>2</v>")
    (stored, blank, error, noted), _ = read(path)
    assert (stored.answers, noted.answers) == (("2",), ("9.50",))
    assert "line 3: Sheet 'Sheet': `answer` is a formula with no result" in str(blank)
    assert "`answer` holds the error #N/A" in error.message


def test_a_folder_gives_its_workbooks_rows_once_and_names_what_it_passes_over(put, tmp_path):
    for name in ("a.xlsx", "b.XLSX"):
        saved(book(HEADER, ROW), tmp_path / name)
    saved(book(["Budget"]), tmp_path / "other.xlsx")
    put("~$a.xlsx", "locked"), put("old.xls", "unopened")
    put("b.csv", "image,question,answer\na.png,Total?,9.50")
    found, warnings = read(tmp_path)
    assert [each.file for each in found] == ["a.xlsx", "b.csv"]
    assert all(name in warnings["tables_not_read"] for name in ("b.XLSX", "other.xlsx", "old.xls"))


def test_an_upload_that_is_a_workbook_is_not_taken_apart(tmp_path):
    folder = unpack(saved(book(HEADER, ROW), tmp_path / "upload"), tmp_path / "out")
    assert [each.file for each in questions(folder, tmp_path)] == ["upload.xlsx"]


def test_captions_and_how_tos_are_read_from_workbooks_too(tmp_path):
    [draft] = drafts(saved(book(["Image", "Caption"], ["a.png", "A cup"]), tmp_path / "c.xlsx"))
    how_to = book(["Title", "Headline"], ["Tea", "Boil.,\nPour."])
    [story] = stories(saved(how_to, tmp_path / "s.xlsx"))
    assert (draft.captions, [step.text for step in story.steps]) == (("A cup",), ["Boil.", "Pour."])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"</sheetData>", b"", "damaged"),
        (b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet', "damaged"),
        (b"</row>", b"<c/>" * 20_000 + b"</row>", "over 16,384 cells"),
        (b"</row>", b" " * 500_000 + b"</row>", "the limit is 900,000"),
    ],
    ids=["cut", "entity", "wide", "bomb"],
)
def test_an_unsound_workbook_is_named_as_such(tmp_path, monkeypatch, old, new, message):
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_BYTES", 900_000)
    [problem], _ = read(saved(book(HEADER, ROW), tmp_path / "q.xlsx", SHEET, old, new))
    assert message in problem.message


def test_a_format_that_is_not_read_is_named_with_the_way_out(put, tmp_path):
    with zipfile.ZipFile(tmp_path / "q.ods", "w") as zipped:
        zipped.writestr("META-INF/manifest.xml", "")
    for path in (tmp_path / "q.ods", put("q.xls", b"\xd0\xcf\x11\xe0" + bytes(99))):
        [problem], _ = read(path)
        assert path.suffix in problem.message and "Save it as .xlsx" in problem.message
    with pytest.raises(InputError, match=r"q\.ods must first be saved as \.xlsx"):
        read(tmp_path)


def test_a_workbook_without_the_header_says_what_is_missing(tmp_path):
    with pytest.raises(InputError, match="no header with `image` and `question`"):
        read(saved(book(ROW), tmp_path / "q.xlsx"))


def test_one_about_other_things_does_not_keep_bare_pages_from_being_drafts(tmp_path):
    book(["Account", "Balance"], ["Rent", 900]).save(tmp_path / "ledger.xlsx")
    (tmp_path / "b.pdf").write_bytes(in_no_font())
    read = list(drafts(tmp_path, warn=(warnings := []).append))
    assert [draft.file for draft in read] == ["a.png", "b.pdf"]
    assert {warning.code for warning in warnings} == {"tables_not_read", "missing_font"}
