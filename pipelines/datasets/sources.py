"""The source data sets of Visual CoT, by the names in the authors' files."""

# The paper's Table 2, in the order of its Table 3.
_SOURCES = {
    "Doc/Text": ("docvqa", "textcap", "textvqa", "dude", "sroie"),
    "Chart": ("infographicsvqa",),
    "General VQA": ("flickr30k", "visual7w"),
    "Relation Reasoning": ("gqa", "openimages", "vsr"),
    "Fine-grained": ("cub",),
}
DOMAINS = {name: kind for kind, names in _SOURCES.items() for name in names}

_SPELLINGS = {"v7w": "visual7w", "textcaps": "textcap"}  # visual7w.json's rows say "v7w"
_IMAGES_WITH = {"visual7w": "v7w", "textcap": "textvqa"}


def source_name(spelled: str) -> str:
    """One name for each of the paper's sources. Any other stays as it is."""
    name = _SPELLINGS.get(spelled.lower(), spelled.lower())
    return name if name in DOMAINS else spelled


def image_folders(source: str) -> list[str]:
    """Where the authors' instructions put a source's images."""
    if "refcoco" in source.lower():
        return ["coco/train2014", "train2014"]
    names = (source, _IMAGES_WITH[source]) if source in _IMAGES_WITH else (source,)
    return [folder for name in names for folder in (f"cot/{name}", name, f"{name}/images")]
