"""Rewrites checkpoints in the original LLaVA layout, such as VisCoT's, in transformers' layout.

vLLM refuses the original layout, and transformers loads it with almost every tensor left random.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checkpoints import Checkpoint
from ..errors import EngineUnavailable, InputError
from .staging import locked, staged

_FORMAT = 1  # raise it when the output changes, so that older conversions are not used


def is_original_llava(config: Mapping[str, Any]) -> bool:
    """Whether this config.json is flat and only names its vision tower, as LLaVA's authors' are."""
    return "mm_vision_tower" in config and "vision_config" not in config


def convert(source: Path, destination: Path) -> None:
    """Write `source` anew at `destination`, which appears whole or not at all."""
    config = _original_config(source)
    destination = destination.resolve()
    with locked(destination):
        if destination.exists() and (destination.is_file() or any(destination.iterdir())):
            raise InputError(f"{destination} already exists. Name a new or empty folder.")
        _write(source, config, destination)


def converted(checkpoint: Checkpoint, cache: Path) -> Checkpoint:
    """The checkpoint in a folder under `cache`, converted now unless that was done before."""
    config = _original_config(checkpoint.folder)
    folder = cache / _cache_name(checkpoint)
    if not folder.is_dir():
        with locked(folder):
            if not folder.is_dir():  # another process may have made it while this one waited
                _write(checkpoint.folder, config, folder)
    return replace(checkpoint, folder=folder)


def _original_config(source: Path) -> dict[str, Any]:
    try:
        config = json.loads((source / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise EngineUnavailable(f"{source} has no readable config.json: {error}") from error
    if not isinstance(config, dict) or not is_original_llava(config):
        raise InputError(f"{source} is not in the original LLaVA layout: it needs no converting.")
    return config


def _cache_name(checkpoint: Checkpoint) -> str:
    # A hub revision names its content. A local folder's is told by its files' sizes and times.
    content = checkpoint.revision or [
        (str(file), file.stat().st_size, file.stat().st_mtime_ns)
        for file in sorted(checkpoint.folder.resolve().iterdir())
        if file.suffix in (".safetensors", ".bin", ".json", ".model")
    ]
    digest = hashlib.sha256(json.dumps([_FORMAT, content]).encode()).hexdigest()
    name = checkpoint.name if checkpoint.revision else checkpoint.folder.resolve().name
    return re.sub(r"[^\w.-]+", "--", name)[-48:] + "-" + digest[:16]


def _write(source: Path, original: Mapping[str, Any], destination: Path) -> None:
    from .architecture import check_tensors, generation_config, llava_config
    from .processor import llava_processor
    from .weights import read_shards, write_shards

    shards = read_shards(source)
    shapes = {name: shape for shard in shards for name, shape in shard.shapes.items()}
    config = llava_config(original, shapes)
    check_tensors(config, shapes)
    processor = llava_processor(source, config)
    with staged(destination, size=sum(shard.path.stat().st_size for shard in shards)) as folder:
        write_shards(shards, folder, title=f"Converting to {destination.name}")
        processor.save_pretrained(folder)
        generation_config(config).save_pretrained(folder)
        config.save_pretrained(folder)
