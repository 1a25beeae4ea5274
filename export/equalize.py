"""Evens out channel ranges between convolutions, without changing what the graph computes.

INT8 gives a whole tensor one scale, which its widest channel sets. A ReLU or PReLU commutes with a
positive factor, so a channel can be shrunk where it is made and grown again where it is used.
"""

from collections import defaultdict

import numpy as np
import onnx
from onnx import numpy_helper

_MIN_RANGE_SHARE = 0.05  # a channel that was quiet on these frames may not be on others


def equalize(model: onnx.ModelProto, peaks: dict[str, np.ndarray]) -> None:
    """In place. `peaks`, by channel of each convolution's input, follows the change."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}

    def scale(name: str, factors: np.ndarray, axis: int) -> None:
        array = np.moveaxis(numpy_helper.to_array(tensors[name]), axis, -1) * factors
        scaled = np.moveaxis(array, -1, axis).astype(np.float32)
        tensors[name].CopyFrom(numpy_helper.from_array(scaled, name))

    for maker, user in _links(model.graph):
        peak = peaks[user.input[0]]
        peak = np.maximum(peak, _MIN_RANGE_SHARE * peak.max() + 1e-9)
        weight = numpy_helper.to_array(tensors[user.input[1]])
        # A depthwise kernel has its own scale, so it takes any factor for free. A dense one pays
        # in its weights, and the cost is split evenly.
        depthwise = weight.shape[:2] == (len(peak), 1)
        filter_peaks = np.abs(weight).max((1, 2, 3), keepdims=True) + 1e-12
        reach = np.abs(weight / filter_peaks).max((0, 2, 3))
        factors = peak if depthwise else np.sqrt(peak / np.maximum(reach, _MIN_RANGE_SHARE))
        factors = factors / factors.max()
        for name in maker.input[1:]:
            scale(name, 1 / factors, 0)
        scale(user.input[1], factors, 0 if depthwise else 1)
        peaks[user.input[0]] = peaks[user.input[0]] / factors


def _links(graph: onnx.GraphProto) -> list[tuple[onnx.NodeProto, onnx.NodeProto]]:
    """Pairs of convolutions with nothing else between or beside them, and weights of their own."""
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
    links = []
    for maker in graph.node:
        after = readers[maker.output[0]]
        if len(after) == 1 and after[0].op_type in ("Relu", "PRelu"):
            after = readers[after[0].output[0]]
        if len(after) != 1 or not maker.op_type == after[0].op_type == "Conv":
            continue
        weights = (*maker.input[1:], after[0].input[1])
        if all(name in shapes and len(readers[name]) == 1 for name in weights):
            channels, (outputs, inputs, *_) = shapes[weights[0]][0], shapes[weights[-1]]
            if inputs == channels or (outputs, inputs) == (channels, 1):
                links.append((maker, after[0]))
    return links
