"""PaddleOCR's two networks, which come inside the RapidOCR package. Both block."""

import math
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from onnxruntime import InferenceSession
from rapidocr.ch_ppocr_det import TextDetector
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.utils.process_img import get_rotate_crop_image

from .ocr_finding import Quads, lines_in
from .ocr_int8 import quantized
from .ocr_letters import Letters, letters_in

_FOLDER = Path(str(files("rapidocr") / "models"))
_STRIDE = 32  # of the finder, in pixels
_HEIGHT, _LEAST_WIDTH = 48, 160  # of a line, for the recogniser
_MOST_LINES = 10_000  # a large table has thousands of cells


class Finder:
    def __init__(self, threads: int) -> None:
        self._network = _session(_FOLDER / "PP-OCRv6_det_small.onnx", threads)
        self._outlines = DBPostProcess(
            box_thresh=0.5, max_candidates=_MOST_LINES, unclip_ratio=1.6, use_dilation=True
        )

    def lines(self, pixels: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each one's pixels, as they lie, and its corners. From the top down."""
        for corners in TextDetector.sorted_boxes(lines_in(pixels, self._quads)):
            crop = get_rotate_crop_image(pixels, corners)
            width, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
            was_laid_flat = height > width and crop.shape[1] >= 1.5 * crop.shape[0]
            yield np.rot90(crop, -int(was_laid_flat)), corners

    def _quads(self, pixels: np.ndarray) -> Quads:
        height, width = pixels.shape[:2]
        size = [max(round(side / _STRIDE), 1) * _STRIDE for side in (width, height)]
        quads, _ = self._outlines(_run(self._network, _scaled(pixels, *size)), (height, width))
        return np.asarray(quads, np.float32).reshape(-1, 4, 2)


class Recogniser:
    """In 8 bits it reads as well, in two thirds of the time. A call keeps to one core."""

    def __init__(self) -> None:
        self._network = _session(quantized(_FOLDER / "PP-OCRv6_rec_small.onnx"), 1)
        named = self._network.get_modelmeta().custom_metadata_map["character"]
        self._alphabet = ["", *named.splitlines(), " "]

    def read(self, line: np.ndarray) -> Letters:
        """Of an upright line's pixels."""
        width = _HEIGHT * line.shape[1] / line.shape[0]
        padded = np.zeros((1, 3, _HEIGHT, max(int(width), _LEAST_WIDTH)), np.float32)
        own = padded[..., : math.ceil(width)]
        own[:] = _scaled(line, own.shape[-1], _HEIGHT)
        [chances] = _run(self._network, padded)
        return letters_in(chances, self._alphabet, len(chances) * width / max(width, _LEAST_WIDTH))


def _scaled(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """[1, 3, height, width], from -1 to 1."""
    return cv2.dnn.blobFromImage(pixels, 1 / 127.5, (width, height), (127.5,) * 3)


def _run(network: InferenceSession, pixels: np.ndarray) -> np.ndarray:
    return np.asarray(network.run(None, {"x": pixels})[0])


def _session(model: Path | bytes, threads: int) -> InferenceSession:
    options = onnxruntime.SessionOptions()  # pyright: ignore[reportAttributeAccessIssue]
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.enable_cpu_mem_arena = False  # it would keep the largest page's gigabyte
    options.add_session_config_entry("session.force_spinning_stop", "1")  # others need the cores
    return InferenceSession(model, options, ["CPUExecutionProvider"])
