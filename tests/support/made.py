"""Folders with the files that a job leaves for the catalog. Their weights are the folder's name."""

from viscot.pipelines.visual_cot.probe import Calibration

_FILES = {
    "adapter": ("adapter_config.json", "adapter_model.safetensors"),
    "checkpoint": ("config.json", "model.safetensors"),
}


def made(folder, *parts):
    folder.mkdir(parents=True, exist_ok=True)
    for part in parts:
        if part == "calibration":
            Calibration(heads=((1, 0),), locator="attention").save(folder)
        else:
            config, weights = _FILES[part]
            (folder / config).write_text("{}")
            (folder / weights).write_text(folder.name)
    return folder
