import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import InferenceSession

from viscot.models.ocr_int8 import quantized


def test_large_products_give_nearly_the_same_in_a_third_of_the_bytes(tmp_path):
    random = np.random.default_rng(0)
    shapes = {"small": (256, 3, 3, 3), "wide": (512, 256, 1, 1), "head": (512, 300)}
    nodes = [
        helper.make_node("Conv", ["x", "small"], ["a"]),
        helper.make_node("Conv", ["a", "wide"], ["b"]),
        helper.make_node("Transpose", ["b"], ["c"], perm=[0, 2, 3, 1]),
        helper.make_node("MatMul", ["c", "head"], ["y"]),
    ]
    weights = [
        numpy_helper.from_array(random.standard_normal(s, "f"), n) for n, s in shapes.items()
    ]
    x, y = ([helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None)] for n in "xy")
    graph, path = helper.make_graph(nodes, "test", x, y, weights), tmp_path / "network.onnx"
    opsets = [helper.make_opsetid("", 11)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)

    pixels, small = {"x": random.standard_normal((1, 3, 6, 20), "f")}, quantized(path)
    exact, rounded = (InferenceSession(each).run(None, pixels)[0] for each in (path, small))
    assert 0 < np.linalg.norm(rounded - exact) < 0.03 * np.linalg.norm(exact)
    assert len(small) < path.stat().st_size / 3
