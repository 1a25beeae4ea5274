"""The GPU back end: pinned buffers, and one CUDA graph launch per call."""

from pathlib import Path
from typing import Any

import numpy as np

from edge_runtime.errors import NightgateError
from edge_runtime.inference.gpu import Gpu, Lane, open_gpu
from edge_runtime.inference.runner import Call, Runner, Shape
from edge_runtime.inference.tensorrt_engine import cached_plan, import_tensorrt, tensorrt_logger


class TensorRtRunner(Runner):
    def __init__(self, graph: bytes, engines: Path) -> None:
        """`engines` is the folder that caches what TensorRT builds."""
        super().__init__()
        trt = import_tensorrt()
        self._gpu = open_gpu()
        with self._gpu.active():
            self._lane = Lane(self._gpu)
            plan = cached_plan(graph, self._gpu.name, engines)
            self._runtime = trt.Runtime(tensorrt_logger())
            self._engine = self._runtime.deserialize_cuda_engine(plan)
        if self._engine is None:
            raise NightgateError(
                f"TensorRT {trt.__version__} cannot load its engine on {self._gpu.name}. "
                "Check that this release supports the GPU."
            )

    def _prepare(self, shape: Shape) -> Call:
        with self._gpu.active():
            return _RecordedCall(self._gpu, self._lane, self._engine, shape)

    def _release(self, call: Call) -> None:
        assert isinstance(call, _RecordedCall)
        with self._gpu.active():
            call.free()

    def close(self) -> None:
        super().close()
        with self._gpu.active():
            self._engine = None


class _RecordedCall:
    """Copy in, run and copy out at one shape. A CUDA graph fixes its context and addresses."""

    def __init__(self, gpu: Gpu, lane: Lane, engine: Any, shape: Shape) -> None:
        trt, cuda = import_tensorrt(), gpu.cuda
        names = [engine.get_tensor_name(i) for i in range(engine.num_io_tensors)]
        by_mode = {engine.get_tensor_mode(name): name for name in names}
        source, result = by_mode[trt.TensorIOMode.INPUT], by_mode[trt.TensorIOMode.OUTPUT]
        self._gpu, self._lane = gpu, lane
        self._context = _new_context(engine)
        if not self._context.set_input_shape(source, shape):
            raise NightgateError(f"TensorRT cannot run shape {shape}.")
        self._source = cuda.pagelocked_empty(shape, np.float32)
        self._source.fill(0)
        result_shape = tuple(self._context.get_tensor_shape(result))
        self._result = cuda.pagelocked_empty(result_shape, np.float32)
        self._device_source = cuda.mem_alloc(self._source.nbytes)
        self._device_result = cuda.mem_alloc(self._result.nbytes)
        self._context.set_tensor_address(source, int(self._device_source))
        self._context.set_tensor_address(result, int(self._device_result))

        # The first run at a shape allocates and compiles, which a recording must not.
        self._enqueue()
        lane.stream.synchronize()
        self._launchable = lane.record(self._enqueue)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        np.copyto(self._source, batch)
        with self._gpu.active():
            self._lane.replay(self._launchable)
        return np.array(self._result)

    def _enqueue(self) -> None:
        cuda, stream = self._gpu.cuda, self._lane.stream
        cuda.memcpy_htod_async(self._device_source, self._source, stream)
        if not self._context.execute_async_v3(stream.handle):
            raise NightgateError("TensorRT failed to run an engine; its log above has the cause.")
        cuda.memcpy_dtoh_async(self._result, self._device_result, stream)

    def free(self) -> None:
        self._lane.discard(self._launchable)
        self._device_source.free()
        self._device_result.free()
        del self._context, self._source, self._result


def _new_context(engine: Any) -> Any:
    trt = import_tensorrt()
    if trt.__name__ == "tensorrt_rtx":
        # By default it swaps in faster kernels later, after the CUDA graph has fixed the slow ones.
        config = engine.create_runtime_config()
        eager = trt.DynamicShapesKernelSpecializationStrategy.EAGER
        config.dynamic_shapes_kernel_specialization_strategy = eager
        context = engine.create_execution_context(config)
    else:
        context = engine.create_execution_context()
    if context is None:
        raise NightgateError("TensorRT cannot start an engine. Is the GPU out of memory?")
    return context
