"""Joins a translator, the recogniser and their fusion into one night encoder."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge_runtime.bundle.graphs import TRANSLATED, make_model


def night_encoder(translator: onnx.ModelProto, recogniser: onnx.ModelProto) -> onnx.ModelProto:
    """`translator` gives two RGB images at the recogniser's size: translated, and merely grey.

    The result is the sum of their unit embeddings. The two passes share one set of weights.
    """
    first = onnx.compose.add_prefix_graph(translator.graph, "translator/")
    nodes, weights = list(first.node), [*first.initializer, *recogniser.graph.initializer]
    shared = {tensor.name for tensor in recogniser.graph.initializer} | {""}
    weights.append(numpy_helper.from_array(np.array([1]), "embedding_axis"))
    for branch, image in zip((TRANSLATED, "untranslated"), first.output, strict=True):

        def own(name: str, branch: str = branch) -> str:
            if name == recogniser.graph.input[0].name:
                return branch
            return name if name in shared else f"{branch}/{name}"

        nodes.append(helper.make_node("Identity", [image.name], [branch]))
        for node in recogniser.graph.node:
            inputs, outputs = ([own(name) for name in names] for names in (node.input, node.output))
            nodes.append(helper.make_node(node.op_type, inputs, outputs, f"{branch}/{node.name}"))
            nodes[-1].attribute.extend(node.attribute)
        vector, length = own(recogniser.graph.output[0].name), f"{branch}/length"
        nodes.append(helper.make_node("ReduceL2", [vector, "embedding_axis"], [length]))
        nodes.append(helper.make_node("Div", [vector, length], [f"{branch}/unit"]))
    nodes.append(helper.make_node("Add", [f"{TRANSLATED}/unit", "untranslated/unit"], ["fused"]))
    output = onnx.ValueInfoProto(name="fused", type=recogniser.graph.output[0].type)
    return make_model(helper.make_graph(nodes, "night_encoder", first.input, [output], weights))
