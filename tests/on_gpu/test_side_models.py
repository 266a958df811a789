"""The detectors, the embedders and diffusion, in the precision that each is given on a GPU."""

import numpy as np
import pytest
import transformers as hf

from support.detecting import ScriptedDetector
from support.pictures import noise
from support.tiny_detectors import OWLS, SHAPE, photo, saved, saved_detr
from support.tiny_diffusion import save_clip, save_stable_diffusion
from viscot.models.detectors import load_detector
from viscot.models.detectors.common_things import CommonThingsFirst
from viscot.models.embedders import load_embedder
from viscot.models.illustrators import Brief, IllustratorSpec, load_illustrator
from viscot.pipelines.boxes import Box

pytestmark = pytest.mark.gpu

TEXTS = ["a cat", "a cat and a much longer text"]


@pytest.mark.parametrize("family", [*OWLS, "GroundingDino", "Detr"])
async def test_a_detector_finds_the_cpus_best_match(family, device, tmp_path):
    if family == "Detr":
        folder, others = saved_detr(tmp_path), ScriptedDetector()
        detectors = [CommonThingsFirst(folder, others, each) for each in (device, "cpu")]
    else:
        saved(family, tmp_path)
        detectors = [load_detector(str(tmp_path), each) for each in (device, "cpu")]
    thing = "bus" if family == "Detr" else "dog"

    ours, theirs = [await each.detect(photo((600, 400)), thing) for each in detectors]

    assert ours[0].score == pytest.approx(theirs[0].score, abs=0.01)
    assert max(Box(*each.edges).iou(Box(*theirs[0].edges)) for each in ours) > 0.9


async def test_clip_gives_the_cpus_vectors(device, tmp_path):
    ours, theirs = (load_embedder(str(save_clip(tmp_path)), each) for each in (device, "cpu"))
    images = [noise(50, 40), noise(300, 500, seed=1)]
    assert await ours.embed_texts(TEXTS) == pytest.approx(await theirs.embed_texts(TEXTS), abs=0.01)
    assert await ours.embed_images(images) == pytest.approx(
        await theirs.embed_images(images), abs=0.01
    )


async def test_a_sentence_encoder_gives_the_cpus_vectors(device, tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "cat"]
    hf.BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(tmp_path)
    hf.BertModel(hf.BertConfig(vocab_size=len(words), **SHAPE)).save_pretrained(tmp_path)
    ours, theirs = (load_embedder(str(tmp_path), each) for each in (device, "cpu"))
    assert await ours.embed_texts(TEXTS) == pytest.approx(await theirs.embed_texts(TEXTS), abs=1e-4)


async def test_a_seed_draws_the_cpus_image_from_noise_and_from_pixels(device, tmp_path):
    folder = str(save_stable_diffusion(tmp_path))
    briefs = [Brief("a cat", 0), Brief("a barn", 1), Brief("a cat", 2, noise(90, 50), 0.5)]
    ours, theirs = [
        np.array(await load_illustrator(IllustratorSpec(folder, each, steps=4)).draw(briefs), int)
        for each in (device, "cpu")
    ]
    assert np.abs(ours - theirs).mean() < 3 < np.abs(theirs[0] - theirs[1]).mean()
