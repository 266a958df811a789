"""A tiny random language model and CLIP model to join, and drawn data to teach them."""

import torch
import transformers as hf
from PIL import Image

from support.labelled import write_rows
from support.tiny_families import write_tiny_model
from viscot.models.checkpoints import Checkpoint
from viscot.models.engine import Message, Picture
from viscot.models.families import family_of
from viscot.models.training.corpus import Sample, writing
from viscot.models.training.plan import Plan

PLACES = {
    "red": [40, 40, 160, 160],
    "blue": [440, 40, 560, 160],
    "green": [40, 240, 160, 360],
    "black": [440, 240, 560, 360],
}


def write_parts(folder):
    """Returns the two folders."""
    _, tokenizer = write_tiny_model("text", folder / "language")
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    shape |= {"num_hidden_layers": 2}
    torch.manual_seed(0)
    language = hf.LlamaConfig(**shape, vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=1)
    hf.LlamaForCausalLM(language).save_pretrained(folder / "language")
    vision = shape | {"image_size": 42, "patch_size": 14}
    clip = hf.CLIPConfig(text_config=shape | {"vocab_size": 8}, vision_config=vision)
    hf.CLIPModel(clip).save_pretrained(folder / "tower")
    return folder / "language", folder / "tower"


def drawn(colour):
    """All in its colour but the mark: a random tower can hardly tell white pages apart."""
    image = Image.new("RGB", (600, 400), colour)
    image.paste("white", PLACES[colour])
    return image


def write_drawn_data(folder):
    """questions.jsonl in the Visual CoT data set's layout, and captions.jsonl in LLaVA's."""
    folder.mkdir(parents=True, exist_ok=True)
    questions, captions = [], []
    for colour, box in PLACES.items():
        drawn(colour).save(folder / f"{colour}.png")
        row = {"image": f"{colour}.png"}
        questions.append(row | {"question": "Colour?", "answer": colour, "bboxs": [box]})
        turns = [{"from": "human", "value": "Describe.\n<image>"}, {"from": "gpt", "value": colour}]
        captions.append(row | {"conversations": turns})
    write_rows(folder / "questions.jsonl", questions)
    write_rows(folder / "captions.jsonl", captions)
    return folder


def colour_sample(colour):
    turns = [Message.user(Picture(drawn(colour)), "Colour?"), Message.assistant(colour)]
    return Sample(colour, turns)


def write_corpus(path, family, samples):
    with writing(path, family) as corpus:
        for sample in samples:
            corpus.add(sample)
    return path


def colour_plan(family, folder, **fields):
    """A stage that teaches a tiny model of that family the four colours."""
    write_tiny_model(family, start := folder / "start")
    seen = family_of(Checkpoint(family, start).config)
    samples = write_corpus(folder / "samples.jsonl", seen, map(colour_sample, PLACES))
    usual = {"batch_size": len(PLACES), "learning_rate": 3e-3, "checkpoint_steps": 1000}
    return Plan(folder=folder / "stage", start=start, samples=samples, **usual | fields)
