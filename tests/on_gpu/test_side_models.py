"""The detectors, the embedders and diffusion, in the precision that each is given on a GPU."""

import numpy as np
import pytest
import torch
import transformers as hf

from support.detecting import ScriptedDetector
from support.pictures import noise
from support.tiny_bert import saved_bert
from support.tiny_detectors import OWLS, photo, saved, saved_detr
from support.tiny_diffusion import save_clip, save_stable_diffusion
from viscot.models.detectors import load_detector
from viscot.models.detectors.common_things import CommonThingsFirst
from viscot.models.embedders import load_embedder
from viscot.models.illustrators import Brief, IllustratorSpec, load_illustrator
from viscot.models.quoter import EncoderQuoter
from viscot.models.reranker import CrossEncoderReranker
from viscot.models.worker import Worker
from viscot.pipelines.boxes import Box

pytestmark = [pytest.mark.gpu, pytest.mark.training]

TEXTS = ["a cat", "a cat and a much longer text"]


@pytest.fixture
def place(device, monkeypatch):
    """In a rehearsal, "cpu:0" stands for the card and gets its precision."""
    start = Worker.__init__

    def as_on_a_card(worker, name):
        start(worker, name)
        worker.dtype = torch.float16 if name == "cpu:0" else worker.dtype

    monkeypatch.setattr(Worker, "__init__", as_on_a_card)
    return "cpu:0" if device == "cpu" else device


@pytest.mark.parametrize("family", [*OWLS, "GroundingDino", "Detr"])
async def test_a_detector_finds_the_cpus_best_match(family, place, tmp_path):
    if family == "Detr":
        folder, others = saved_detr(tmp_path), ScriptedDetector()
        detectors = [CommonThingsFirst(folder, others, each) for each in (place, "cpu")]
    else:
        saved(family, tmp_path)
        detectors = [load_detector(str(tmp_path), each) for each in (place, "cpu")]
    thing = "bus" if family == "Detr" else "dog"

    ours, theirs = [await each.detect(photo((600, 400)), thing) for each in detectors]

    assert ours[0].score == pytest.approx(theirs[0].score, abs=0.01)
    assert max(Box(*each.edges).iou(Box(*theirs[0].edges)) for each in ours) > 0.9


async def test_clip_gives_the_cpus_vectors(place, tmp_path):
    ours, theirs = (load_embedder(str(save_clip(tmp_path)), each) for each in (place, "cpu"))
    images = [noise(50, 40), noise(300, 500, seed=1)]
    assert await ours.embed_texts(TEXTS) == pytest.approx(await theirs.embed_texts(TEXTS), abs=0.01)
    assert await ours.embed_images(images) == pytest.approx(
        await theirs.embed_images(images), abs=0.01
    )


async def test_a_sentence_encoder_gives_the_cpus_vectors(place, tmp_path):
    folder = saved_bert(hf.BertModel, tmp_path)
    ours, theirs = (load_embedder(folder, each) for each in (place, "cpu"))
    assert await ours.embed_texts(TEXTS) == pytest.approx(await theirs.embed_texts(TEXTS), abs=1e-4)


async def test_the_reranker_gives_a_padded_batch_the_cpus_scores(place, tmp_path):
    folder = saved_bert(hf.BertForSequenceClassification, tmp_path)
    ours, theirs = (CrossEncoderReranker(folder, each) for each in (place, "cpu"))
    ours._batch = 32
    expected = await theirs.scores("a cat", TEXTS)
    assert await ours.scores("a cat", TEXTS) == pytest.approx(expected, abs=1e-3)
    assert expected[0] != pytest.approx(expected[1], abs=1e-3)


async def test_a_seed_draws_the_cpus_image_from_noise_and_from_pixels(place, tmp_path):
    folder = str(save_stable_diffusion(tmp_path))
    briefs = [Brief("a cat", 0), Brief("a barn", 1), Brief("a cat", 2, noise(90, 50), 0.5)]
    ours, theirs = [
        np.array(await load_illustrator(IllustratorSpec(folder, each, steps=4)).draw(briefs), int)
        for each in (place, "cpu")
    ]
    assert np.abs(ours - theirs).mean() < 3 < np.abs(theirs[0] - theirs[1]).mean()


async def test_the_quoter_gives_the_cpus_quotes(place, tmp_path):
    folder = saved_bert(hf.BertForQuestionAnswering, tmp_path, labels=2)
    ours, theirs = [await EncoderQuoter(folder, at).quote(*TEXTS) for at in (place, "cpu")]
    assert ours == (theirs.text, pytest.approx(theirs.odds, abs=1e-3))
