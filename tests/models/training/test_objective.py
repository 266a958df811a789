import pytest
import torch

from support.tiny_families import write_tiny_model
from support.tiny_parts import PLACES, colour_sample, write_corpus
from viscot.models.checkpoints import Checkpoint
from viscot.models.engine import Message
from viscot.models.engines.prompts import Prompter
from viscot.models.errors import InputError
from viscot.models.families import family_of
from viscot.models.training.corpus import Corpus, Sample
from viscot.models.training.features import KeptVision, projector_of
from viscot.models.training.objective import Draw, Objective
from viscot.models.training.tokens import Marker


class Bench:
    def __init__(self, name, folder):
        self.model, self.processor = write_tiny_model(name, folder / "model")
        self.checkpoint = Checkpoint(name, folder / "model")
        self.family, self.folder, self.skipped = family_of(self.checkpoint.config), folder, []
        (folder / "features").mkdir()

    def objective(self, projector=None):
        tokenizer = self.processor.tokenizer
        marker = Marker(Prompter(self.checkpoint, self.family), tokenizer, [tokenizer.eos_token_id])
        features = self.folder / "features"
        vision = KeptVision(self.model, self.processor, self.family, features, projector)
        return Objective(self.model, self.family, marker, vision, self.skipped.append)

    def draws(self, samples):
        corpus = Corpus(write_corpus(self.folder / "samples.jsonl", self.family, samples))
        return [Draw(corpus, number) for number in range(len(corpus))]

    def own_loss(self, sample):
        """By transformers, from the pixels and a prompt that is written out."""
        image = sample.messages[0].pictures[0].view(self.family)
        chat = [
            {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Colour?"}]}
        ]
        text = self.processor.apply_chat_template(chat) + f" {sample.label}<eos>"
        options = self.family.processor_options("low")
        inputs = self.processor(text=text, images=[image], return_tensors="pt", **options)
        labels = inputs["input_ids"].clone()
        labels[:, : -len(sample.label) - 2] = -100  # a token for each byte, the space and the end
        return self.model(**inputs, labels=labels).loss


@pytest.mark.parametrize("family", ["qwen3-vl", "internvl"])
@torch.no_grad()
def test_a_batch_has_the_loss_that_transformers_gives_the_replies_fresh_or_from_disk(
    family, tmp_path
):
    bench, samples = Bench(family, tmp_path), [colour_sample("red"), colour_sample("green")]
    expected = sum(map(bench.own_loss, samples)) / 2
    objective, draws = bench.objective(), bench.draws(samples)
    for _ in range(2):
        torch.testing.assert_close(objective.forward(draws)["loss"], expected)


def test_a_frozen_tower_sees_each_picture_once_while_the_projector_learns(tmp_path):
    bench, runs = Bench("internvl", tmp_path), []
    projector = projector_of(bench.model.requires_grad_(False)).requires_grad_(True)
    bench.model.model.vision_tower.register_forward_hook(lambda *_: runs.append(1))
    draws = bench.draws(map(colour_sample, PLACES))

    def gradient(objective):
        return torch.autograd.grad(objective.forward(draws)["loss"], projector.linear_1.weight)[0]

    objective = bench.objective(projector)
    fresh, kept = gradient(objective), gradient(objective)
    assert len(runs) == 4 and fresh.any()
    torch.testing.assert_close(kept, fresh)
    gradient(bench.objective(projector))  # as after a kill
    assert len(runs) == 5


@torch.no_grad()
def test_a_bad_sample_is_reported_and_gives_its_place_to_the_next(tmp_path):
    bench, red = Bench("internvl", tmp_path), colour_sample("red")
    long = Sample("long", [red.messages[0], Message.assistant("a" * 5000)])
    objective, draws = bench.objective(), bench.draws([long, red])
    assert objective.forward(draws[:1]) == objective.forward(draws[1:])
    assert [(each.label, "4,096" in each.reason) for each in bench.skipped] == [("long", True)]
    next((tmp_path / "pictures").iterdir()).write_bytes(b"damaged")
    with pytest.raises(InputError, match="can't be used"):
        objective.forward(draws)
