"""The infill benchmark's report."""

from collections.abc import Sequence

from ..infill.summary import MEASURES, InfillSummary
from ..infill.trials import GapTrial
from .charts import Axis
from .rendering import render

EXAMPLES = 8


def infill_report(gaps: Sequence[GapTrial], summary: InfillSummary) -> str:
    methods = summary.methods.values()
    gains = [each.vcot_gains["nearness"] for each in methods if "nearness" in each.vcot_gains]
    return render(
        "infill.jinja",
        summary=summary,
        measures=[m for m in MEASURES if any(getattr(each, m) is not None for each in methods)],
        gain_axis=Axis.around_zero(gains),
        examples=gaps[:: max(len(gaps) // EXAMPLES, 1)][:EXAMPLES],  # evenly, and not the best
    )
