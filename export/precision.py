"""Lowers a graph to FP16, or to INT8 with explicit symmetric Q/DQ and FP16 for the rest."""

import logging
import os
import tempfile
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import numpy_helper

from edge_runtime.bundle.graphs import make_model
from edge_runtime.inference.openvino_runner import OpenVinoRunner
from export.equalize import equalized
from export.probe import activations, pruned

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when ONNX Runtime is imported, just below

_QUANTIZED_OPS = ["Conv", "Gemm"]
# Sums of squares overflow or vanish in FP16, and phases and coordinates lose their fraction.
_FP32_OPS = [
    "ReduceL2",
    "ReduceMean",
    "ReduceSum",
    "Pow",
    "Sqrt",
    "Reciprocal",
    "Sin",
    "GridSample",
]
_FP16_SAFE = 16_000  # a quarter of its largest number
_TRIAL_BATCHES = 24
_HEADROOM = 1.15

Error = Callable[[np.ndarray, np.ndarray], float]  # of an output against the reference's


@dataclass(frozen=True)
class Lowered:
    graph: bytes
    kept_float: list[str]


def to_fp16(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> Lowered:
    model = _named(model)
    return Lowered(_halved(model, _too_large(model, batches)).SerializeToString(), [])


def to_int8(
    model: onnx.ModelProto, batches: Sequence[np.ndarray], error: Error, budget: float
) -> Lowered:
    """Keeps the fewest, most sensitive layers in FP16 that bring the mean error within `budget`."""
    model = equalized(_named(model), batches)
    quantized = _with_qdq(model, batches)
    trials = batches[:: -(-len(batches) // _TRIAL_BATCHES)]
    expected = _outputs(model, trials)

    def measured(in_float: Collection[str]) -> float:
        outputs = _outputs(_without_qdq(quantized, in_float), trials)
        return float(np.mean(list(map(error, outputs, expected))))

    def finished(in_float: list[str]) -> Lowered:
        mixed = _halved(_without_qdq(quantized, in_float), _too_large(model, batches))
        return Lowered(mixed.SerializeToString(), in_float)

    if measured(()) <= budget:
        return finished([])
    layers = [node.name for node in _weighted(model)]
    alone = {name: measured({*layers} - {name}) for name in layers}
    worst_first = sorted(alone, key=lambda name: -np.nan_to_num(alone[name], nan=np.inf))
    # Errors add up, roughly, which gives the search its first guess. Past half, little is gained
    # by INT8, and the accuracy gate has the last word.
    count, most = 0, len(layers) // 2
    while count < most and sum(alone[name] for name in worst_first[count:]) > 1.5 * budget:
        count += 1
    while count < most and not measured(worst_first[:count]) <= budget:
        count += 1
    return finished(worst_first[:count])


def layers_at_fault(graph: bytes, batches: Sequence[np.ndarray], count: int = 3) -> list[str]:
    """The layers whose inputs lose most to rounding and clipping on these batches."""
    model = onnx.load_from_string(graph)
    makers = {node.output[0]: node for node in model.graph.node}
    inputs = {}  # by layer: its input as it arrives, and as the layer gets it
    for node in model.graph.node:
        if node.op_type in _QUANTIZED_OPS:
            source = makers.get(node.input[0])
            quantized = source is not None and source.op_type == "DequantizeLinear"
            inputs[node.name] = (
                makers[source.input[0]].input[0] if source and quantized else node.input[0],
                node.input[0],
            )
    names = sorted({name for pair in inputs.values() for name in pair})
    lost = dict.fromkeys(inputs, 0.0)
    for values in activations(model, names, batches[:_TRIAL_BATCHES]):
        for layer, pair in inputs.items():
            exact, rounded = (values[name].astype(np.float32) for name in pair)
            share = np.linalg.norm(rounded - exact) / (np.linalg.norm(exact) + 1e-12)
            lost[layer] += float(np.nan_to_num(share, nan=1e9))
    return sorted(lost, key=lambda layer: -lost[layer])[:count]


def _named(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy whose nodes are named after their outputs, which are unique."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for node in model.graph.node:
        node.name = node.output[0]
    return model


def _weighted(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [n for n in model.graph.node if n.op_type in _QUANTIZED_OPS and n.input[1] in weights]


def _outputs(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
    with OpenVinoRunner(model.SerializeToString()) as runner:
        return [runner.run(batch) for batch in batches]


def _with_qdq(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> onnx.ModelProto:
    from onnxruntime import quantization

    feeds = ({model.graph.input[0].name: batch.astype(np.float32)} for batch in batches)
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, source := Path(folder, "float.onnx"))
        logging.disable(logging.WARNING)  # it advises preprocessing that the graph has had
        try:
            quantization.quantize_static(
                source,
                target := Path(folder, "int8.onnx"),
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                quantization.QuantFormat.QDQ,
                op_types_to_quantize=_QUANTIZED_OPS,
                nodes_to_quantize=[node.name for node in _weighted(model)],
                per_channel=True,
                activation_type=quantization.QuantType.QInt8,
                weight_type=quantization.QuantType.QInt8,
                # What TensorRT accepts: zero points of 0, float biases, and Q/DQ on inputs only.
                extra_options={
                    "ActivationSymmetric": True,
                    "WeightSymmetric": True,
                    "AddQDQPairToWeight": True,
                    "QuantizeBias": False,
                    "OpTypesToExcludeOutputQuantization": _QUANTIZED_OPS,
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        graph = onnx.load(target).graph
    # Ranges from a few people clip the next person, which costs more than coarser steps do.
    weights = {tensor.name: tensor for tensor in graph.initializer}
    quantizers = (node for node in graph.node if node.op_type == "QuantizeLinear")
    for name in {node.input[1] for node in quantizers if node.input[0] not in weights}:
        scale = numpy_helper.to_array(weights[name]) * np.float32(_HEADROOM)
        weights[name].CopyFrom(numpy_helper.from_array(np.asarray(scale), name))
    return make_model(graph)


def _without_qdq(model: onnx.ModelProto, in_float: Collection[str]) -> onnx.ModelProto:
    """A copy where these layers, and every node that is no layer, read the float tensors."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    makers = {node.output[0]: node for node in model.graph.node}
    for node in model.graph.node:
        if node.name in in_float or node.op_type not in _QUANTIZED_OPS:
            for index, name in enumerate(node.input):
                if name in makers and makers[name].op_type == "DequantizeLinear":
                    node.input[index] = makers[makers[name].input[0]].input[0]
    return pruned(model)


def _too_large(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> list[str]:
    """The nodes that touch a value that FP16 could not hold."""
    names, large = [node.output[0] for node in model.graph.node], set()
    for values in activations(model, names, batches[:_TRIAL_BATCHES]):
        large |= {name for name, x in values.items() if np.abs(x).max(initial=0) > _FP16_SAFE}
    return [node.name for node in model.graph.node if large & {*node.input, *node.output}]


def _halved(model: onnx.ModelProto, in_fp32: list[str]) -> onnx.ModelProto:
    from onnxruntime.transformers import float16

    own_casts = {node.output[0] for node in model.graph.node if node.op_type == "Cast"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        half = float16.convert_float_to_float16(
            model, keep_io_types=True, op_block_list=_FP32_OPS, node_block_list=in_fp32
        )
    # It passes values through FP16 between two FP32 nodes, which is where they would overflow.
    casts = {node.output[0]: node.input[0] for node in half.graph.node if node.op_type == "Cast"}
    added = casts.keys() - own_casts
    widened = {
        n.output[0]
        for n in half.graph.node
        if n.op_type == "Cast" and n.attribute[0].i == onnx.TensorProto.FLOAT
    }
    for node in half.graph.node:
        for index, name in enumerate(node.input):
            if (
                node.op_type != "Cast"
                and name in added
                and casts[name] in added
                and name in widened
            ):
                node.input[index] = casts[casts[name]]
    return pruned(half)
