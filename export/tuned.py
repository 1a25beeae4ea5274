"""A tuned night encoder as ONNX: the recogniser's own graph, with other first weights."""

import onnx
from onnx import numpy_helper

from edge_runtime.bundle.graphs import with_grey_input
from train.methods.encoder import NightEncoder


def tuned_graph(network: NightEncoder, photo_encoder: bytes) -> onnx.ModelProto:
    model, tuned = onnx.load_from_string(photo_encoder), network.weights()
    for tensor in model.graph.initializer:
        if tensor.name in tuned:
            array = tuned[tensor.name].detach().cpu().numpy()
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    return with_grey_input(model)
