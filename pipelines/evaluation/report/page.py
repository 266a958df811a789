"""The Visual CoT benchmark's report."""

from collections.abc import Callable, Iterable

from PIL.Image import Image

from ...visual_cot.locators import LOCATORS
from ..labels import ANSWER_MEASURES, EVIDENCE_MEASURES
from ..provenance import Setup
from ..sheet import Sheet
from ..summary import Summary
from ..trials import Trial
from . import charts
from .gallery import gallery
from .rendering import render

_COSTS = ("image_tokens_per_question", "seconds_per_question")


def benchmark_report(
    trials: Iterable[Trial],
    sheet: Sheet,
    summary: Summary,
    setup: Setup,
    image_of: Callable[[Trial, int | None], Image],
) -> str:
    score, baseline = summary.headline, summary.baseline
    zooming = {n: LOCATORS[arm.locator] for n, arm in setup.arms.items() if arm.locator != "none"}
    compared = [arm for arm in zooming if score in summary.arms[arm].gains]
    # The first and not the best: the best of several is flattered by chance.
    featured = min(compared or zooming, key=lambda a: zooming[a].traits.is_control, default=None)
    cards, bands = [], {}
    if featured:
        gains = sheet.column(featured, score)  # with nothing to compare, hits and misses
        gains = gains - (sheet.column(baseline, score) if baseline and compared else 0.5)
        cards = gallery(trials, gains, sheet.image, featured, image_of)
    if baseline:
        bands = {arm: charts.gain_by_box_size(sheet, arm, baseline, score) for arm in compared}
    estimates = [arm.gains[score] for arm in summary.arms.values() if score in arm.gains]
    confident = [name for name, arm in summary.arms.items() if arm.reliability]
    return render(
        "benchmark.jinja",
        summary=summary,
        setup=setup,
        locators=LOCATORS,
        score=score,
        answer_measures=(*ANSWER_MEASURES, "relaxed_accuracy"),
        evidence_measures=EVIDENCE_MEASURES,
        featured=featured,
        plotted=featured if featured in confident else next(iter(confident), None),
        compared=bool(compared),
        gain_axis=charts.Axis.around_zero(estimates) if estimates else None,
        scatters=[c for cost in _COSTS if (c := charts.against_cost(summary.arms, score, cost))],
        bands={arm: each for arm, each in bands.items() if each},
        boxes=[each for name in summary.sources if (each := charts.box_statistics(sheet, name))],
        cards=cards,
        warnings=sheet.warnings,
    )
