"""Chooses between the back ends."""

from pathlib import Path
from typing import Literal

from edge_runtime.base.errors import NightgateError
from edge_runtime.inference.arithmetic import SelfTest, quicker_runner
from edge_runtime.inference.gpu import open_gpu
from edge_runtime.inference.openvino_runner import OpenVinoRunner
from edge_runtime.inference.runner import Runner
from edge_runtime.inference.tensorrt_engine import import_tensorrt
from edge_runtime.inference.tensorrt_runner import TensorRtRunner

Backend = Literal["openvino", "tensorrt"]


def open_runner(
    graph: bytes,
    bfloat16: bool = False,
    int8_test: SelfTest | None = None,
    *,
    backend: Backend = "openvino",
    engines: Path | None = None,
    threads: int = 0,
) -> Runner:
    """A back end that cannot start raises; the other never stands in for it.

    `int8_test` is an INT8 graph's self-test. With it and a site's `engines` folder, the CPU runs
    the graph in whichever arithmetic is quicker. Otherwise a graph runs as it is stored.
    """
    if backend == "tensorrt":
        return TensorRtRunner(graph, engines or Path("engines"))
    if int8_test and engines:
        return quicker_runner(graph, int8_test, engines, threads, bfloat16)
    return OpenVinoRunner(graph, threads, bfloat16)


def best_backend() -> Backend:
    """What a new site should use on this machine."""
    try:
        open_gpu()
        import_tensorrt()
    except NightgateError:
        return "openvino"
    return "tensorrt"
