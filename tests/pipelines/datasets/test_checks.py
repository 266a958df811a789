import pytest

from viscot.models.errors import InputError
from viscot.pipelines.datasets import Problem, checked

BAD = [Problem("q.csv", line, "Wrong.") for line in range(1, 1201)]


def test_bad_rows_are_one_error_that_lists_the_first_by_line():
    with pytest.raises(InputError, match="1,200 of 1,201 rows") as caught:
        checked(["row", *BAD])
    assert str(caught.value).splitlines()[10:12] == ["q.csv, line 10: Wrong.", "… and 1,190 more."]


def test_skipping_counts_every_bad_row():
    assert checked(["row", *BAD], skip_bad=True) == BAD


@pytest.mark.parametrize(("rows", "message"), [([], "no rows"), (BAD[:1], "line 1: Wrong")])
def test_data_with_nothing_to_work_on_is_refused_even_when_skipping(rows, message):
    with pytest.raises(InputError, match=message):
        checked(rows, skip_bad=True)
