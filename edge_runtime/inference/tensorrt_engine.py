"""Builds TensorRT engines and keeps them on disk. Needs no pycuda and, on TensorRT-RTX, no GPU."""

import hashlib
import importlib
import importlib.util
import logging
from functools import cache
from pathlib import Path
from typing import Any

from edge_runtime.errors import NightgateError
from edge_runtime.files import write_atomically
from edge_runtime.inference.runner import MAX_SIDE_PX, MIN_SIDE_PX

log = logging.getLogger(__name__)

_PACKAGES = ("tensorrt", "tensorrt_rtx")  # JetPack's, then NVIDIA's build for desktop GPUs
_USUAL_HW = (256, 320)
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


def build_plan(graph: bytes) -> bytes:
    """A serialized engine, in the precision that the ONNX graph holds."""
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
    shape = tuple(image.shape)
    if -1 in shape:
        # One engine serves every frame size, so a new camera never waits for a build.
        sizes_hw = (MIN_SIDE_PX, MIN_SIDE_PX), _USUAL_HW, (MAX_SIDE_PX, MAX_SIDE_PX)
        profile = builder.create_optimization_profile()
        profile.set_shape(image.name, *(shape[:2] + size for size in sizes_hw))
        config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise NightgateError("TensorRT could not build an engine; its log above has the cause.")
    return bytes(plan)


def cached_plan(graph: bytes, gpu_name: str, folder: Path) -> bytes:
    """The plan for this graph, TensorRT version and GPU; built if it is missing or damaged."""
    trt = import_tensorrt()
    key = hashlib.sha256(graph)
    key.update(f"{trt.__name__} {trt.__version__} {gpu_name}".encode())
    path = folder / f"{key.hexdigest()[:32]}.engine"
    if path.exists():
        stored = path.read_bytes()
        digest, plan = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        # TensorRT trusts a plan, and can crash on a damaged one.
        if hashlib.sha256(plan).digest() == digest:
            return plan
    log.info("Building a TensorRT engine for %s. On a Jetson this takes minutes.", gpu_name)
    plan = build_plan(graph)
    write_atomically(path, hashlib.sha256(plan).digest() + plan)
    return plan
