"""Lowers a graph to FP16, or to INT8 with explicit symmetric Q/DQ and FP16 for the rest."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from calibration.progress import progress
from edge_runtime.inference.openvino_runner import OpenVinoRunner
from edge_runtime.inference.qdq import WEIGHTED_OPS, prune
from export.equalize import equalize
from export.probe import activations, channel_peaks
from export.quantize import quantized, weighted_layers

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when ONNX Runtime is imported, in `_halved`
log = logging.getLogger(__name__)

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
_WORST_ERROR = 1e9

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
    model = _named(model)
    layers = [node.name for node in weighted_layers(model)]
    inputs = list(dict.fromkeys(node.input[0] for node in weighted_layers(model)))
    peaks = channel_peaks(model, inputs, progress(batches, "Measuring ranges"))
    equalize(model, peaks)
    trials = batches[:: math.ceil(len(batches) / _TRIAL_BATCHES)]
    expected = _outputs(model, trials)

    def error_with(in_int8: Collection[str]) -> float:
        outputs = _outputs(quantized(model, peaks, in_int8), trials)
        mean = np.mean(list(map(error, outputs, expected)))
        return float(np.nan_to_num(mean, nan=_WORST_ERROR, posinf=_WORST_ERROR))

    in_int8 = list(layers)
    remaining = error_with(in_int8)
    log.info("With all %d layers in INT8 the error is %.2g, of %g.", len(layers), remaining, budget)
    worst_first = _worst_first(layers, remaining, error_with)
    kept_float: list[str] = []
    # Past half, little is gained by INT8, and the accuracy gate has the last word.
    while remaining > budget and len(kept_float) < len(layers) // 2:
        layer, share = next(worst_first)
        in_int8.remove(layer)
        kept_float.append(layer)
        remaining -= share
        if remaining <= 1.5 * budget:  # near enough to be worth measuring
            remaining = error_with(in_int8)
        log.info("Keeping %s in FP16 takes it to about %.2g.", layer, remaining)
    mixed = _halved(quantized(model, peaks, in_int8), _too_large(model, batches))
    return Lowered(mixed.SerializeToString(), kept_float)


def _worst_first(
    layers: list[str], total: float, error_with: Callable[[list[str]], float]
) -> Iterator[tuple[str, float]]:
    """Layers with their share of the error, the worst first as far as halving can tell.

    Each measurement compiles a graph, which is most of an export's time. Errors add up, roughly,
    so measuring half of a group gives the other half too.
    """
    groups = [(layers, total)]
    while groups:
        groups.sort(key=lambda each: each[1] / math.sqrt(len(each[0])))
        group, error = groups.pop()
        if len(group) == 1:
            yield group[0], error
            continue
        first, second = group[: len(group) // 2], group[len(group) // 2 :]
        first_error = error_with(first)
        groups += [(first, first_error), (second, max(error - first_error, 0))]


def layers_at_fault(graph: bytes, batches: Sequence[np.ndarray], count: int = 3) -> list[str]:
    """The layers whose inputs lose most to rounding and clipping on these batches."""
    model = onnx.load_from_string(graph)
    makers = {node.output[0]: node for node in model.graph.node}
    inputs = {}  # by layer: its input as it arrives, and as the layer gets it
    for node in model.graph.node:
        if node.op_type in WEIGHTED_OPS:
            arriving = node.input[0]
            source = makers.get(arriving)
            if source is not None and source.op_type == "DequantizeLinear":
                arriving = makers[source.input[0]].input[0]
            inputs[node.name] = (arriving, node.input[0])
    names = sorted({name for pair in inputs.values() for name in pair})
    lost = dict.fromkeys(inputs, 0.0)
    for values in activations(model, names, batches[:_TRIAL_BATCHES]):
        for layer, pair in inputs.items():
            exact, rounded = (values[name].astype(np.float32) for name in pair)
            share = np.linalg.norm(rounded - exact) / (np.linalg.norm(exact) + 1e-12)
            lost[layer] += float(np.nan_to_num(share, nan=_WORST_ERROR))
    return sorted(lost, key=lambda layer: -lost[layer])[:count]


def _named(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy whose nodes are named after their outputs, which are unique."""
    named = onnx.ModelProto()
    named.CopyFrom(model)
    for node in named.graph.node:
        node.name = node.output[0]
    return named


def _outputs(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
    with OpenVinoRunner(model.SerializeToString()) as runner:
        return [runner.run(batch) for batch in batches]


def _too_large(model: onnx.ModelProto, batches: Sequence[np.ndarray]) -> list[str]:
    """The nodes that touch a value that FP16 could not hold."""
    names = [node.output[0] for node in model.graph.node]
    large = set()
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
    prune(half)
    return half
