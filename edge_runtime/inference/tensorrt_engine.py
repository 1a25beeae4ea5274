"""Builds TensorRT engines and keeps them on disk. Needs no pycuda and, on TensorRT-RTX, no GPU."""

import hashlib
import importlib
import importlib.util
import logging
from functools import cache
from pathlib import Path
from typing import Any

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_atomically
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
    """TensorRT takes one logger per process, and it must outlive every engine."""
    trt = import_tensorrt()
    return trt.Logger(trt.Logger.ERROR)


def build_plan(graph: bytes, shape: Shape) -> bytes:
    """A serialized engine for one input shape, in the precision that the ONNX graph holds."""
    trt = import_tensorrt()
    builder = trt.Builder(tensorrt_logger())
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, tensorrt_logger())
    if not parser.parse(graph):
        causes = "; ".join(parser.get_error(i).desc() for i in range(parser.num_errors))
        raise NightgateError(f"TensorRT cannot read the graph: {' '.join(causes.split())}")

    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    image = network.get_input(0)
    if any(own not in (-1, side) for own, side in zip(image.shape, shape, strict=True)):
        raise NightgateError(f"TensorRT cannot run shape {shape}.")
    # With a free shape, engines are slower, and TensorRT-RTX 1.4 gets some sizes wrong.
    image.shape = shape
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise NightgateError("TensorRT could not build an engine; its log above has the cause.")
    return bytes(plan)


def engine_path(graph: bytes, shape: Shape, gpu_name: str, folder: Path) -> Path:
    """A plan holds only for its graph, shape, TensorRT version and GPU."""
    trt, key = import_tensorrt(), hashlib.sha256(graph)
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
