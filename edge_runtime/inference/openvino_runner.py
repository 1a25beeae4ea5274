"""The CPU back end."""

import math
import os
import sys
from functools import cache
from typing import Any

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.inference.runner import Call, Runner, Shape

# For a graph and an input this small, more threads cost more than they save.
_LIGHT_BYTES, _FEW_PIXELS = 1_000_000, 100_000


@cache
def import_openvino() -> Any:
    # Importing OpenVINO's model converter sends telemetry. The package carries on without the
    # converter when that import fails, and a None entry makes it fail.
    converter = "openvino.tools.ovc"
    blocked = sys.modules.setdefault(converter, None) is None  # type: ignore[arg-type]
    try:
        import openvino
    except ImportError as error:
        raise NightgateError(f"OpenVINO cannot start ({error}): pip install openvino.") from error
    finally:
        if blocked:
            del sys.modules[converter]
    return openvino


@cache
def _core() -> Any:
    return import_openvino().Core()


def _instruction_limit() -> str:
    return os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()


def has_bfloat16() -> bool:
    # OpenVINO still claims BF16 when oneDNN is told to keep below it, and then cannot compile.
    allowed = any(name in _instruction_limit() for name in ("ALL", "DEFAULT", "BF16", "AMX"))
    return allowed and "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def describe_cpu() -> str:
    """All that decides how fast a graph runs here."""
    name = _core().get_property("CPU", "FULL_DEVICE_NAME").strip()
    kinds = "/".join(_core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"))
    version = import_openvino().__version__
    return f"{name}, {kinds}, instructions {_instruction_limit()}, OpenVINO {version}"


class OpenVinoRunner(Runner):
    def __init__(self, graph: bytes, threads: int = 0, bfloat16: bool = False) -> None:
        """`threads` 0 uses every core. `bfloat16` multiplies in that type where the CPU has it."""
        super().__init__()
        self._light = len(graph) < _LIGHT_BYTES
        self._settings = {
            # Left alone, OpenVINO would lower the precision of any graph, to FP16 on Arm.
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 and has_bfloat16() else "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,
        }
        try:
            self._model = _core().read_model(graph)
        except RuntimeError as error:
            raise NightgateError(f"OpenVINO cannot read the graph: {_cause(error)}") from error

    def _prepare(self, shape: Shape) -> Call:
        if self._model is None:
            raise NightgateError(f"OpenVINO cannot run shape {shape}: the graph has another.")
        try:
            model = self._model.clone()
            model.reshape(list(shape))
            small = self._light and math.prod(shape) <= _FEW_PIXELS
            settings = self._settings | ({"INFERENCE_NUM_THREADS": 1} if small else {})
            request = _core().compile_model(model, "CPU", settings).create_infer_request()
        except RuntimeError as error:
            raise NightgateError(f"OpenVINO cannot run shape {shape}: {_cause(error)}") from error
        if not self._model.is_dynamic():
            self._model = None  # its weights are a tenth of a door's memory
        source = request.get_input_tensor().data

        def call(batch: np.ndarray) -> np.ndarray:
            np.copyto(source, batch)
            return request.infer()[0]

        return call


def _cause(error: RuntimeError) -> str:
    return str(error).strip().splitlines()[-1]
