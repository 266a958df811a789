import socket

import pytest
from PIL import Image

from support.reading import printed
from viscot.models.ocr import PaddleOcr
from viscot.pipelines.boxes import Box

pytest.importorskip("rapidocr")
pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def ocr():
    return PaddleOcr()


async def test_words_are_boxed_in_the_originals_pixels_without_a_download(ocr, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    image, ink = printed((400, 200), "Platform 17", at=(150, 120))
    [line] = await ocr.read(image)
    assert [word.text for word in line.words] == ["Platform", "17"]
    assert Box.union(Box(*word.edges) for word in line.words).iou(Box(*ink)) > 0.5


@pytest.mark.parametrize("size", [(1, 1), (10_000, 20), (5, 1093)])
async def test_a_blank_image_of_any_shape_has_no_lines(ocr, size):
    assert await ocr.read(Image.new("RGB", size, "white")) == []
