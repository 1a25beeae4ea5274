"""Joins a translator, the recogniser and their fusion into one night encoder."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge_runtime.bundle.graphs import TRANSLATED, make_model


def night_encoder(translator: onnx.ModelProto, recogniser: onnx.ModelProto) -> onnx.ModelProto:
    """`translator` gives two RGB images at the recogniser's size: translated, and merely grey.

    The result is the sum of their unit embeddings. They pass through the recogniser as one batch:
    two passes that shared weights would keep OpenVINO from fusing its layers.
    """
    first = onnx.compose.add_prefix_graph(translator.graph, "translator/")
    second = _for_any_batch(recogniser.graph)
    vectors, (made, grey) = second.output[0].name, (each.name for each in first.output)
    nodes = [
        *first.node,
        helper.make_node("Identity", [made], [TRANSLATED]),
        helper.make_node("Concat", [TRANSLATED, grey], [second.input[0].name], axis=0),
        *second.node,
        helper.make_node("ReduceL2", [vectors, "embedding_axis"], ["lengths"]),
        helper.make_node("Div", [vectors, "lengths"], ["units"]),
        helper.make_node("ReduceSum", ["units", "batch_axis"], ["fused"]),
    ]
    axes = {"batch_axis": 0, "embedding_axis": 1}
    weights = [*first.initializer, *second.initializer]
    weights += [numpy_helper.from_array(np.array([axis]), name) for name, axis in axes.items()]
    output = onnx.ValueInfoProto(name="fused", type=second.output[0].type)
    return make_model(helper.make_graph(nodes, "night_encoder", first.input, [output], weights))


def _for_any_batch(graph: onnx.GraphProto) -> onnx.GraphProto:
    """A leading 0 has Reshape keep the batch that it is given."""
    graph = onnx.GraphProto.FromString(graph.SerializeToString())
    shapes = {node.input[1] for node in graph.node if node.op_type == "Reshape"}
    for tensor in graph.initializer:
        if tensor.name in shapes:
            shape = np.array([0, *numpy_helper.to_array(tensor)[1:]])
            tensor.CopyFrom(numpy_helper.from_array(shape, tensor.name))
    return graph
