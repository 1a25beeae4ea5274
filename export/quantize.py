"""Puts QuantizeLinear and DequantizeLinear pairs before layers, in the form that TensorRT takes.

That form is signed and symmetric, with one scale for each activation and for each output channel
of a weight. Only a layer's inputs are quantized, and its bias stays float.
"""

from collections.abc import Collection, Mapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge_runtime.inference.qdq import WEIGHTED_OPS

_INT8_STEPS = 127
# Ranges from a few people clip the next person, which costs more than coarser steps do.
_HEADROOM = 1.15
_LEAST_SCALE = 1e-7  # still above 0 in FP16


def weighted_layers(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [n for n in model.graph.node if n.op_type in WEIGHTED_OPS and n.input[1] in weights]


def quantized(
    model: onnx.ModelProto, peaks: Mapping[str, np.ndarray], layers: Collection[str]
) -> onnx.ModelProto:
    """A copy with the named layers in INT8. `peaks` has the largest values of their inputs."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    del result.graph.node[:]
    paired: set[str] = set()

    def through_int8(name: str, peak: np.ndarray, **axis: int) -> str:
        if name not in paired:
            paired.add(name)
            scale = np.asarray(np.maximum(peak / _INT8_STEPS, _LEAST_SCALE), np.float32)
            constants: dict[str, np.ndarray] = {
                f"{name}_scale": scale,
                f"{name}_zero": np.zeros(scale.shape, np.int8),
            }
            for constant, values in constants.items():
                result.graph.initializer.append(numpy_helper.from_array(values, constant))
            for op, source, target in (
                ("QuantizeLinear", name, f"{name}_int8"),
                ("DequantizeLinear", f"{name}_int8", f"{name}_rounded"),
            ):
                node = helper.make_node(op, [source, *constants], [target], target, **axis)  # type: ignore[arg-type]
                result.graph.node.append(node)
        return f"{name}_rounded"

    for node in model.graph.node:
        inputs = list(node.input)
        if node.name in layers:
            inputs[0] = through_int8(inputs[0], _HEADROOM * peaks[inputs[0]].max())
            axis = _output_axis(node)
            weight = np.moveaxis(numpy_helper.to_array(weights[inputs[1]]), axis, 0)
            weight_peaks = np.abs(weight).reshape(len(weight), -1).max(1)
            inputs[1] = through_int8(inputs[1], weight_peaks, axis=axis)
        result.graph.node.append(node)
        result.graph.node[-1].input[:] = inputs
    return result


def _output_axis(layer: onnx.NodeProto) -> int:
    transposed = any(each.name == "transB" and each.i for each in layer.attribute)
    return 1 if layer.op_type == "Gemm" and not transposed else 0
