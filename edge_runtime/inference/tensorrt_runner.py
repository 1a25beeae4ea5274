"""The GPU back end: an engine per shape, pinned buffers, and one CUDA graph launch per call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.inference.gpu import Gpu, Lane, open_gpu
from edge_runtime.inference.runner import Call, Runner, Shape
from edge_runtime.inference.tensorrt_engine import (
    cached_plan,
    engine_path,
    import_tensorrt,
    read_checked,
    tensorrt_logger,
    write_checked,
)

_MAX_LANES = 4
_FACE_SIDE_PX = 128


class TensorRtRunner(Runner):
    # Few, since each is an engine, and a Jetson takes a minute to build one.
    sizes_hw = ((128, 128), (256, 320), (384, 640), (640, 640))

    def __init__(self, graph: bytes, engines: Path) -> None:
        """`engines` is the folder that caches what TensorRT builds."""
        super().__init__()
        import_tensorrt()
        self._gpu, self._graph, self._engines = open_gpu(), graph, engines

    def run_each(self, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
        """One face is far too little to fill a GPU, so several run at once, a stream each."""
        results = []
        lanes = _lanes_for(batches[0].shape) if batches else 1
        for start in range(0, len(batches), lanes):
            call = self._call_for(batches[start].shape)
            assert isinstance(call, _Engine)
            results += call.together(batches[start : start + lanes])
        return results

    def _prepare(self, shape: Shape) -> Call:
        with self._gpu.active():
            return _Engine(self._gpu, self._graph, shape, self._engines, _lanes_for(shape))

    def _release(self, call: Call) -> None:
        assert isinstance(call, _Engine)
        with self._gpu.active():
            call.free()


def _lanes_for(shape: Shape) -> int:
    """Faces come several at a time. Whole frames and a heavy translator's input come alone."""
    return _MAX_LANES if max(shape[-2:]) <= _FACE_SIDE_PX else 1


class _Engine:
    def __init__(self, gpu: Gpu, graph: bytes, shape: Shape, folder: Path, lanes: int) -> None:
        trt, path = import_tensorrt(), engine_path(graph, shape, gpu.name, folder)
        self._gpu, self._shape = gpu, shape
        self._runtime = trt.Runtime(tensorrt_logger())
        self._engine = self._runtime.deserialize_cuda_engine(cached_plan(graph, shape, path))
        if self._engine is None:
            raise NightgateError(
                f"TensorRT {trt.__version__} cannot load its engine on {gpu.name}. "
                "Check that this release supports the GPU."
            )
        self._config: Any = None
        if trt.__name__ == "tensorrt_rtx":
            # It compiles its kernels on the GPU, which takes seconds unless they were kept.
            self._config = self._engine.create_runtime_config()
            self._kernels = self._config.create_runtime_cache()
            kept = read_checked(path.with_suffix(".kernels"))
            warm = kept and self._kernels.deserialize(kept)
            self._config.set_runtime_cache(self._kernels)
        # Every lane is recorded now, so that a second face never holds up the door's loop.
        self._calls = [self._new_call() for _ in range(lanes)]
        if self._config and not warm:
            write_checked(path.with_suffix(".kernels"), bytes(self._kernels.serialize()))

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self.together([batch])[0]

    def together(self, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
        with self._gpu.active():
            for call, batch in zip(self._calls, batches, strict=False):
                call.start(batch)
            return [call.result() for call in self._calls[: len(batches)]]

    def free(self) -> None:
        while self._calls:
            self._calls.pop().free()
        self._config = self._kernels = self._engine = None

    def _new_call(self) -> "_RecordedCall":
        context = self._engine.create_execution_context(*filter(None, [self._config]))
        if context is None:
            raise NightgateError("TensorRT cannot start an engine. Is the GPU out of memory?")
        return _RecordedCall(self._gpu, self._engine, context, self._shape)


class _RecordedCall:
    """Copy in, run and copy out. A CUDA graph fixes its context and addresses."""

    def __init__(self, gpu: Gpu, engine: Any, context: Any, shape: Shape) -> None:
        trt, cuda = import_tensorrt(), gpu.cuda
        names = [engine.get_tensor_name(i) for i in range(engine.num_io_tensors)]
        by_mode = {engine.get_tensor_mode(name): name for name in names}
        source, result = by_mode[trt.TensorIOMode.INPUT], by_mode[trt.TensorIOMode.OUTPUT]
        self._gpu, self._lane, self._context = gpu, Lane(gpu), context
        self._source = cuda.pagelocked_empty(shape, trt.nptype(engine.get_tensor_dtype(source)))
        self._source.fill(0)
        result_shape = tuple(self._context.get_tensor_shape(result))
        self._result = cuda.pagelocked_empty(result_shape, np.float32)
        self._device_source = cuda.mem_alloc(self._source.nbytes)
        self._device_result = cuda.mem_alloc(self._result.nbytes)
        self._context.set_tensor_address(source, int(self._device_source))
        self._context.set_tensor_address(result, int(self._device_result))

        # The first run allocates and compiles, which a recording must not.
        self._enqueue()
        self._lane.stream.synchronize()
        self._launchable = self._lane.record(self._enqueue)

    def start(self, batch: np.ndarray) -> None:
        np.copyto(self._source, batch)
        self._lane.launch(self._launchable)

    def result(self) -> np.ndarray:
        self._lane.stream.synchronize()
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
