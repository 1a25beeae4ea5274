"""Looks inside a graph as it runs."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import onnx

from edge_runtime.inference.openvino_runner import import_openvino


def activations(
    model: onnx.ModelProto, names: Sequence[str], batches: Iterable[np.ndarray]
) -> Iterator[dict[str, np.ndarray]]:
    """The named tensors' values in FP32, for each batch. The next batch overwrites them."""
    opened = onnx.ModelProto()
    opened.CopyFrom(model)
    del opened.graph.output[:]
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    core = import_openvino().Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(opened.SerializeToString()), "CPU", settings)
    for batch in batches:
        results = compiled(batch.astype(np.float32), share_outputs=True)
        yield dict(zip(names, results.values(), strict=True))


def channel_peaks(
    model: onnx.ModelProto, names: Sequence[str], batches: Iterable[np.ndarray]
) -> dict[str, np.ndarray]:
    """The largest magnitude in each channel of the named tensors."""
    peaks: dict[str, np.ndarray] = {}
    for values in activations(model, names, batches):
        for name, value in values.items():
            others = (0, *range(2, value.ndim))
            peak = np.maximum(value.max(others), -value.min(others))
            peaks[name] = np.maximum(peaks.get(name, 0), peak)
    return peaks
