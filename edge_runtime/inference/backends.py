"""Chooses between the back ends."""

from pathlib import Path
from typing import Literal

from edge_runtime.base.errors import NightgateError
from edge_runtime.inference.gpu import open_gpu
from edge_runtime.inference.openvino_runner import OpenVinoRunner
from edge_runtime.inference.runner import Runner
from edge_runtime.inference.tensorrt_engine import import_tensorrt
from edge_runtime.inference.tensorrt_runner import TensorRtRunner

Backend = Literal["openvino", "tensorrt"]


def open_runner(
    graph: bytes,
    bfloat16: bool = False,
    backend: Backend = "openvino",
    engines: Path = Path("engines"),
    threads: int = 0,
) -> Runner:
    """A back end that cannot start raises; the other never stands in for it."""
    if backend == "tensorrt":
        return TensorRtRunner(graph, engines)
    return OpenVinoRunner(graph, threads, bfloat16)


def best_backend() -> Backend:
    """What a new site should use on this machine."""
    try:
        open_gpu()
        import_tensorrt()
    except NightgateError:
        return "openvino"
    return "tensorrt"
