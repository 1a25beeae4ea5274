"""Rewrites published ONNX models into the form that a bundle holds."""

import math
import os

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

OPSET = 19
TRANSLATED = "translated"  # in a night encoder, the name of the synthesized RGB image
_IR_VERSION = 9  # the version that came with opset 19; TensorRT 10.3 reads it
_YUNET_STRIDES = (8, 16, 32)


def dequantized(model: onnx.ModelProto) -> onnx.ModelProto:
    """Block-quantized weights as plain floats, which need no opset past ours."""
    graph = model.graph
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    kept = []
    for node in graph.node:
        if node.op_type in ("DequantizeLinear", "Reshape") and node.input[0] in weights:
            operands = {name: weights[name] for name in node.input}
            weights[node.output[0]] = np.asarray(ReferenceEvaluator(node).run(None, operands))[0]
        else:
            kept.append(node)
    used = {name for node in kept for name in node.input}
    tensors = [numpy_helper.from_array(v, name) for name, v in weights.items() if name in used]
    images = [value for value in graph.input if value.name not in weights]
    return make_model(helper.make_graph(kept, graph.name, images, graph.output, tensors))


def simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """With batch norms folded and dead nodes dropped."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxslim loads ONNX Runtime where it is installed
    import onnxslim

    slim = onnxslim.slim(model)
    onnx.checker.check_model(slim)
    return slim


def with_grey_input(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model on one channel, giving what it gave for three equal channels."""
    graph = _copy(model.graph)
    image = graph.input[0]
    image.type.tensor_type.shape.dim[1].dim_value = 1
    del graph.value_info[:]
    if not _sum_first_convolution(graph):
        colour, image.name = image.name, "grey"
        graph.node.insert(0, helper.make_node("Concat", ["grey"] * 3, [colour], axis=1))
    return make_model(graph)


def _sum_first_convolution(graph: onnx.GraphProto) -> bool:
    """Possible where only scalar arithmetic comes before it. Says whether it was."""
    weights = {tensor.name: tensor for tensor in graph.initializer}
    value = graph.input[0].name
    while len(readers := [node for node in graph.node if value in node.input]) == 1:
        node = readers[0]
        operand = weights.get(node.input[1]) if len(node.input) > 1 else None
        if operand is None:
            break
        if node.op_type == "Conv" and operand.dims[1] == 3:
            kernel = numpy_helper.to_array(operand).sum(axis=1, keepdims=True)
            operand.CopyFrom(numpy_helper.from_array(kernel, operand.name))
            return True
        if node.op_type not in ("Add", "Sub", "Mul", "Div") or np.prod(operand.dims) != 1:
            break
        value = node.output[0]
    return False


def as_encoder(model: onnx.ModelProto, mean: float = 0, std: float = 1) -> onnx.ModelProto:
    """A recogniser on one face in 0..255. It expects `(pixel - mean) / std` as given."""
    if model.opset_import[0].version != OPSET:
        model = onnx.version_converter.convert_version(model, OPSET)
    graph = _copy(model.graph)
    weights = {tensor.name for tensor in graph.initializer}
    images = [value for value in graph.input if value.name not in weights]
    del graph.input[:], graph.value_info[:]
    graph.input.extend(images)
    for value in (graph.input[0], graph.output[0]):
        value.type.tensor_type.shape.dim[0].dim_value = 1
    if (mean, std) != (0, 1):
        scaled, graph.input[0].name = graph.input[0].name, "pixels"
        for name, number in (("pixel_mean", mean), ("pixel_std", std)):
            graph.initializer.append(numpy_helper.from_array(np.array(number, np.float32), name))
        graph.node.insert(0, helper.make_node("Div", ["centred", "pixel_std"], [scaled]))
        graph.node.insert(0, helper.make_node("Sub", ["pixels", "pixel_mean"], ["centred"]))
    return make_model(graph)


def as_detector(yunet: onnx.ModelProto) -> onnx.ModelProto:
    """YuNet on any size, with its twelve outputs joined so that a GPU needs one copy back."""
    graph = _copy(yunet.graph)
    for axis, name in ((2, "height"), (3, "width")):
        graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    for stride in _YUNET_STRIDES:
        heads = [f"{head}_{stride}" for head in ("cls", "obj", "bbox", "kps")]
        graph.node.append(helper.make_node("Concat", heads, [f"cells_{stride}"], axis=2))
    levels = [f"cells_{stride}" for stride in _YUNET_STRIDES]
    graph.node.append(helper.make_node("Concat", levels, ["cells"], axis=1))
    del graph.output[:], graph.value_info[:]
    graph.output.append(helper.make_tensor_value_info("cells", TensorProto.FLOAT, [1, "n", 16]))
    return make_model(graph)


def translator_of(night_encoder: bytes) -> bytes:
    """The part of a night encoder that ends at its synthesized image."""
    model = onnx.shape_inference.infer_shapes(night_encoder)
    part = onnx.utils.Extractor(model).extract_model([model.graph.input[0].name], [TRANSLATED])
    return part.SerializeToString()


def multiply_adds(model: onnx.ModelProto) -> int:
    """Of the convolutions and matrix products, in a graph of fixed shapes."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        shapes[value.name] = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
    total = 0
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm", "MatMul"):
            terms = (
                shapes[node.input[1]][1:] if node.op_type == "Conv" else shapes[node.input[0]][-1:]
            )
            total += math.prod(shapes[node.output[0]]) * math.prod(terms)
    return total


def _copy(graph: onnx.GraphProto) -> onnx.GraphProto:
    return onnx.GraphProto.FromString(graph.SerializeToString())


def make_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
