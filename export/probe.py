"""Looks inside a graph as it runs, and tidies one after surgery."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import onnx

from edge_runtime.inference.openvino_runner import import_openvino


def activations(
    model: onnx.ModelProto, names: Sequence[str], batches: Iterable[np.ndarray]
) -> Iterator[dict[str, np.ndarray]]:
    """The named tensors' values in FP32, for each batch."""
    opened = onnx.ModelProto.FromString(model.SerializeToString())
    del opened.graph.output[:]
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    core = import_openvino().Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(opened.SerializeToString()), "CPU", settings)
    for batch in batches:
        yield dict(zip(names, compiled(batch.astype(np.float32)).values(), strict=True))


def pruned(model: onnx.ModelProto) -> onnx.ModelProto:
    """In place: in running order, without the nodes and weights that the output does not need."""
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
    return model
