"""An ONNX network with its large products in 8-bit integers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_graph, make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array

_LARGE = 192 * 384  # weights. OCR's earlier, narrower layers would gain little and round more.
_RUNTIME = "com.microsoft"  # ONNX Runtime's own operators


def quantized(path: Path) -> bytes:
    """ONNX Runtime's own tool would make integer convolutions of them, and those are slower."""
    model = onnx.load(path)
    graph = model.graph
    weights = {each.name: each for each in graph.initializer}
    nodes = []
    for node in graph.node:
        weight = weights.get(node.input[1]) if node.op_type in ("Conv", "MatMul") else None
        is_product = weight and len(node.input) == 2 and set(weight.dims[2:]) <= {1}
        if weight and is_product and np.prod(weight.dims) >= _LARGE:
            nodes += _in_integers(node, to_array(weights.pop(weight.name)), weights)
        else:
            nodes.append(node)
    smaller = make_graph(nodes, graph.name, graph.input, graph.output, [*weights.values()])
    model.graph.CopyFrom(smaller)
    model.opset_import.append(make_opsetid(_RUNTIME, 1))
    return model.SerializeToString()


def _in_integers(
    node: onnx.NodeProto, weight: np.ndarray, weights: dict[str, onnx.TensorProto]
) -> Iterator[onnx.NodeProto]:
    """A 1x1 convolution is a product once channels come last. Needless turns are dropped later."""
    (source, name), (result,), is_convolution = node.input, node.output, node.op_type == "Conv"
    matrix = weight[:, :, 0, 0].T if is_convolution else weight  # [inputs, outputs]
    # Without VNNI, the kernel adds each two neighbours' products in 16 bits: they must fit.
    scales = np.abs(np.concatenate([matrix, matrix[::2] + matrix[1::2]])).max(0).clip(1e-12) / 127
    weights[name] = from_array((matrix / scales).round().astype(np.int8), name)
    weights[f"{name}.scales"] = from_array(scales, f"{name}.scales")
    rows, product = (f"{name}.rows", f"{name}.product") if is_convolution else (source, result)
    if is_convolution:
        yield make_node("Transpose", [source], [rows], perm=[0, 2, 3, 1])
    inputs = [rows, name, f"{name}.scales"]
    yield make_node("DynamicQuantizeMatMul", inputs, [product], domain=_RUNTIME)
    if is_convolution:
        yield make_node("Transpose", [product], [result], perm=[0, 3, 1, 2])
