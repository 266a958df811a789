"""How measures and their values are written, in reports and in the terminal alike."""

from .intervals import Estimate

TITLES = {
    "judge": "Judge",
    "anls": "ANLS",
    "contains": "Contains",
    "exact_match": "Exact",
    "vqa_accuracy": "VQA",
    "relaxed_accuracy": "Relaxed",
    "box_accuracy": "Box@0.5",
    "crop_holds_box": "Crop holds box",
    "seconds_per_question": "Seconds",
    "image_tokens_per_question": "Image tokens",
    "nearness": "Nearness",
    "image_nearness": "Image nearness",
    "consistency": "Consistency",
    "novelty": "Novelty",
    "copy_rate": "Copy rate",
}
ABSENT = "–"


def figure(value: float | None, measure: str = "") -> str:
    if value is None:
        return ABSENT
    digits = 0 if "tokens" in measure else 2 if "seconds" in measure else 3
    return f"{value:,.{digits}f}"


def interval(gain: Estimate | None) -> str:
    if gain is None:
        return ABSENT
    return f"{gain.mean:+.3f}" + (
        "" if gain.low is None else f" [{gain.low:+.3f}, {gain.high:+.3f}]"
    )
