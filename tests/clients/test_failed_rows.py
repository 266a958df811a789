import pytest

from viscot.clients.api.job import Job
from viscot.clients.jobs import RowsFailed, check_rows
from viscot.server.schemas.common import WarningBody


def job(result, *codes):
    warnings = [WarningBody(code=code, message="7 failed.") for code in codes]
    return Job.model_construct(result=result, warnings=warnings)


@pytest.mark.parametrize(
    ("ended", "count"),
    [
        (job({"errors": 1200}, "stories_with_errors"), "failed: 1,200."),
        (job({"dropped": {"not_found": 5, "error": 2}}, "rows_dropped"), "failed: 2."),
        (job({}, "image_skipped", "sample_skipped", "capped"), "failed: 2."),
        (job({}, "failed_questions"), "7 failed."),
        (job({}, "judge_failed"), "7 failed."),
    ],
)
def test_each_kinds_failures_are_counted(ended, count):
    with pytest.raises(RowsFailed) as raised:
        check_rows(ended)
    assert raised.value.message.endswith(count)


def test_rows_left_out_on_purpose_are_no_failure():
    assert check_rows(job({"dropped": {"not_found": 5}}, "rows_skipped", "rows_dropped")) is None
