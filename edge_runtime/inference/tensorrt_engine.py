"""Builds TensorRT engines and keeps them on disk. Needs no pycuda and, on TensorRT-RTX, no GPU."""

import hashlib
import importlib
import importlib.util
import logging
from collections import deque
from functools import cache
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_atomically
from edge_runtime.inference.engine_layers import LISTING_START, EngineLayer, parse_layers
from edge_runtime.inference.runner import Shape

log = logging.getLogger(__name__)

_PACKAGES = ("tensorrt", "tensorrt_rtx")  # JetPack's, then NVIDIA's build for desktop GPUs
_WORKSPACE_BYTES = 1 << 30
_DIGEST_BYTES = 32


@cache
def import_tensorrt() -> Any:
    package = next((name for name in _PACKAGES if importlib.util.find_spec(name)), None)
    if package is None:
        raise NightgateError(
            "TensorRT is not installed. Install the 'tensorrt' extra on a desktop, "
            "or python3-libnvinfer on a Jetson."
        )
    try:
        return importlib.import_module(package)
    except (ImportError, OSError) as error:
        raise NightgateError(f"{package} cannot start: {error}") from error


@cache
def tensorrt_logger() -> Any:
    """TensorRT takes one logger per process, and it must outlive every engine.

    Its own logger writes to stdout, which belongs to a command's results.
    """
    trt = import_tensorrt()

    class Logger(trt.ILogger):  # type: ignore[name-defined]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.errors: deque[str] = deque(maxlen=3)
            self.layer_listing = ""

        def log(self, severity: Any, message: str) -> None:
            if severity in (trt.ILogger.ERROR, trt.ILogger.INTERNAL_ERROR):
                self.errors.append(" ".join(message.split()))
                log.error("TensorRT: %s", self.errors[-1])
            elif message.startswith(LISTING_START):
                self.layer_listing = message

    return Logger()


def build_plan(graph: bytes, shape: Shape) -> bytes:
    return build_engine(graph, shape)[0]


def build_engine(graph: bytes, shape: Shape) -> tuple[bytes, list[EngineLayer]]:
    """A serialized engine for one input shape, in the graph's own precision, and its layers."""
    import onnx  # a door that has its engines never needs these
    from google.protobuf.message import DecodeError

    from edge_runtime.inference.qdq import keep_depthwise_float, quantized_layers

    trt = import_tensorrt()
    tensorrt_logger().errors.clear()
    tensorrt_logger().layer_listing = ""
    builder = trt.Builder(tensorrt_logger())
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, tensorrt_logger())
    try:
        model = onnx.load_from_string(graph)
    except DecodeError as error:
        raise NightgateError("TensorRT cannot read the graph: it is not ONNX.") from error
    int8_nodes = {node.name for node in quantized_layers(model)}
    keep_depthwise_float(model)
    if not parser.parse(model.SerializeToString()):
        causes = "; ".join(parser.get_error(i).desc() for i in range(parser.num_errors))
        raise NightgateError(f"TensorRT cannot read the graph: {' '.join(causes.split())}")

    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED  # lists each layer's types
    image = network.get_input(0)
    if any(own not in (-1, side) for own, side in zip(image.shape, shape, strict=True)):
        raise NightgateError(f"TensorRT cannot run shape {shape}.")
    # With a free shape, engines are slower, and TensorRT-RTX 1.4 gets some sizes wrong.
    image.shape = shape
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        causes = " ".join(tensorrt_logger().errors)
        raise NightgateError(f"TensorRT could not build an engine. {causes}")
    return bytes(plan), parse_layers(tensorrt_logger().layer_listing, int8_nodes)


def engine_path(graph: bytes, shape: Shape, gpu_name: str, folder: Path) -> Path:
    """A plan holds only for its graph, shape, TensorRT version and GPU."""
    trt = import_tensorrt()
    key = hashlib.sha256(graph)
    key.update(f"{shape} {trt.__name__} {trt.__version__} {gpu_name}".encode())
    return folder / f"{key.hexdigest()[:32]}.engine"


def cached_plan(graph: bytes, shape: Shape, path: Path) -> bytes:
    """Built if it is missing or damaged."""
    if not (plan := read_checked(path)):
        log.info("Building a TensorRT engine for %s. On a Jetson this takes minutes.", shape)
        write_checked(path, plan := build_plan(graph, shape))
    return plan


def write_checked(path: Path, data: bytes) -> None:
    write_atomically(path, hashlib.sha256(data).digest() + data)


def read_checked(path: Path) -> bytes | None:
    """TensorRT trusts what it is given, and can crash on a damaged file."""
    stored = path.read_bytes() if path.exists() else b""
    digest, data = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return data if hashlib.sha256(data).digest() == digest else None
