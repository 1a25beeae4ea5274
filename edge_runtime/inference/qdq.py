"""Reads and takes out the QuantizeLinear and DequantizeLinear pairs that make a layer INT8."""

import onnx

WEIGHTED_OPS = ("Conv", "Gemm")


def quantized_layers(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    dequantized = {n.output[0] for n in model.graph.node if n.op_type == "DequantizeLinear"}
    return [n for n in model.graph.node if n.op_type in WEIGHTED_OPS and n.input[0] in dequantized]


def keep_depthwise_float(model: onnx.ModelProto) -> None:
    """In place: its depthwise convolutions read the float tensors again.

    TensorRT has no INT8 kernel for some of them, depending on what follows, and then fails the
    whole build (NVIDIA/TensorRT issues 3385 and 4060). TensorRT-RTX pads them to four times their
    channels. They hold little of the arithmetic, and a CPU still runs them in INT8.
    """
    makers = {node.output[0]: node for node in model.graph.node}
    depthwise = list(filter(_is_grouped, quantized_layers(model)))
    for layer in depthwise:
        for index, name in enumerate(layer.input):
            if name in makers and makers[name].op_type == "DequantizeLinear":
                quantizer = makers[makers[name].input[0]]
                layer.input[index] = quantizer.input[0]
    if depthwise:
        prune(model)


def _is_grouped(layer: onnx.NodeProto) -> bool:
    return any(each.name == "group" and each.i > 1 for each in layer.attribute)


def prune(model: onnx.ModelProto) -> None:
    """In place: puts the nodes in running order, and drops what the output does not need."""
    graph = model.graph
    makers = {name: node for node in graph.node for name in node.output}
    needed: set[str] = set()
    ordered: dict[str, bytes] = {}
    pending = [(graph.output[0].name, False)]
    while pending:
        name, inputs_done = pending.pop()
        if inputs_done:
            ordered.setdefault(makers[name].output[0], makers[name].SerializeToString())
        elif name not in needed:
            needed.add(name)
            if name in makers:
                pending += [(name, True), *((each, False) for each in makers[name].input)]
    del graph.node[:], graph.value_info[:]
    graph.node.extend(map(onnx.NodeProto.FromString, ordered.values()))
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
