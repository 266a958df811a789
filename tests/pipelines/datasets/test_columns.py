"""A table of questions, with its columns named and its cells typed as people do."""

import pytest
from PIL import Image

from viscot.pipelines.boxes import Box
from viscot.pipelines.datasets import drafts, questions

ROW = {"image": "a.png", "question": "Total?", "answer": "9.50"}


@pytest.fixture(autouse=True)
def image(put):
    return put("a.png")


def cell(text):
    return '"' + text.replace('"', '""') + '"'


@pytest.mark.parametrize("column", ["answers", "possible_answers"])
@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ('["cat", "kitten"]', ("cat", "kitten")),
        ("['cat', 'kitten']", ("cat", "kitten")),
        ("['cat'\n 'kitten']", ("cat", "kitten")),
        ("""["it's", 'a, "b"', "caf\\u00e9"]""", ("it's", 'a, "b"', "café")),
        ("[9.50, 10]", ("9.50", "10")),
        ("[sic] cat", ("[sic] cat",)),
    ],
)
def test_a_cell_of_answers_may_hold_a_list(put, column, text, answers):
    [question] = questions(put("q.csv", f"image,question,{column}\na.png,What?,{cell(text)}\n"))
    assert question.answers == answers


@pytest.mark.parametrize("text", ["[cat, kitten]", "[{'answer': 'cat'}]", "['cat', 'kit]"])
def test_a_list_that_cannot_be_read_is_a_problem_and_not_one_answer(put, text):
    [problem] = questions(put("q.csv", f"image,question,answers\na.png,What?,{cell(text)}\n"))
    assert "each answer in quotes" in problem.message


@pytest.mark.parametrize(
    "names",
    ["x1,y1,x2,y2", "xmin,ymin,xmax,ymax", "X Min,Y Min,X Max,Y Max", "left,top,right,bottom"],
)
def test_a_boxs_four_columns_go_by_any_of_their_usual_names(put, names):
    lines = [
        f"image,question,answer,{names}",
        *(f"a.png,?,a,{x}" for x in ("1,2,30,40", "1,2,30,")),
    ]
    whole, partial = questions(put("q.csv", "\n".join(lines)))
    assert whole.box == Box(1, 2, 30, 40)
    assert f"lacks `{names.split(',')[-1].lower().replace(' ', '_')}`" in partial.message


@pytest.fixture
def three_pages(tmp_path):
    page = Image.new("L", (20, 20))
    page.save(tmp_path / "b.pdf", save_all=True, append_images=[page, page])


@pytest.mark.parametrize(
    "name", ["page number", "Page No.", "page #", "page_num", "pg", "pageNumber", "PDF page"]
)
def test_the_page_goes_by_any_of_its_usual_names(put, three_pages, name):
    data, warnings = put("q.csv", f"image,{name},question,answer\nb.pdf,3,Q,A"), []
    for read in questions, drafts:
        assert [row.page for row in read(data, warn=warnings.append)] == [3]
    assert warnings == []


def test_the_other_columns_go_by_their_usual_names_too(put):
    names = (
        "Question #,Photo,Question text,Correct answer,Bounding box,Image width (px),imageHeight"
    )
    [found] = questions(put("q.csv", f"{names}\n7,a.png,Q,A,20 40 60 80,400,200"))
    assert (found.text, found.answers, found.box) == ("Q", ("A",), (10, 20, 30, 40))


@pytest.mark.parametrize("read", [questions, drafts])
def test_rows_that_name_no_page_and_columns_that_are_not_read_are_told(put, three_pages, read):
    lines = ["id,image,question,answer,Seite,x,y,notes", "1,a.png,Q,A,,1,2,ok", "2,b.pdf,Q,A,3"]
    warnings = []
    assert len(list(read(put("q.csv", "\n".join(lines)), warn=warnings.append))) == 2
    columns, page = warnings
    assert columns.code == "columns_not_read" and ": `x`; `y`; `seite`. " in columns.message
    assert page.code == "no_page_named" and ": q.csv, line 3 ('b.pdf', 3 pages). " in page.message


def test_an_evidence_page_is_the_rows_page_unless_its_file_is_searched(put, three_pages):
    data = put("q.csv", "image,question,answer,Evidence page\nb.pdf,Q,A,2\na.png,Q,A,\nb.pdf,Q,A,4")
    *searched, beyond = questions(data, searches=True)
    assert [(q.page, q.is_searched, q.evidence_page) for q in searched] == [
        (None, True, 2),
        (None, False, None),
    ]
    assert "no page 4" in beyond.message
    for read in (questions, drafts):
        assert (next(read(data)).page, next(read(data)).is_searched) == (2, False)


@pytest.mark.parametrize(
    ("cells", "box"),
    [
        ("610;1.202;702;1.240", (610, 1202, 702, 1240)),
        ("\uff16\uff11\uff10;9;702;40", (610, 9, 702, 40)),
        ("610;980;702;1,020", (610, 980, 702, 1020)),
        ("610,5;1.202,5;702;1\xa0240", (610.5, 1202.5, 702, 1240)),
        ("610;1,202.5;702;1'240", (610, 1202.5, 702, 1240)),
        ("610.125;1.202;702.250;40.000", (610.125, 1.202, 702.25, 40)),
        ("610.5;1.202;702;1400", (610.5, 1.202, 702, 1400)),
        ("610;1.202;702;900", (610, 1.202, 702, 900)),
    ],
)
def test_a_separator_for_thousands_is_told_from_a_decimal_point(put, cells, box):
    put("tall.png", (800, 1500))
    [found] = questions(put("q.csv", f"image;question;x0;y0;x1;y1\ntall.png;Q;{cells}"))
    assert found.box == box


def test_thousands_are_read_in_a_box_of_one_cell_and_in_its_size(put):
    lines = "image;question;box;width;height\na.png;Q;[1.000, 100, 1.500, 200];2.000;1.000"
    [found] = questions(put("q.csv", lines))
    assert found.box == (100, 10, 150, 20)


@pytest.mark.parametrize(
    ("height", "y1", "verdict"), [(1500, "1400", "both fit"), (100, "1.240", "neither fits")]
)
def test_a_number_that_may_be_either_is_refused_with_both_readings(put, height, y1, verdict):
    put("b.png", (800, height))
    [problem] = questions(put("q.csv", f"image;question;x0;y0;x1;y1\nb.png;Q;610;1.202;702;{y1}"))
    assert all(part in problem.message for part in ("610, 1.202,", "610, 1202,", verdict))
