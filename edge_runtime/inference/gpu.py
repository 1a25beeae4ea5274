"""The CUDA context that every TensorRT runner shares, and streams with CUDA graphs on them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from edge_runtime.base.errors import NightgateError

_NON_BLOCKING = 1  # CU_STREAM_NON_BLOCKING, which pycuda does not name


class Gpu:
    def __init__(self) -> None:
        try:
            import pycuda.driver
            from cuda.bindings import driver
        except ImportError as error:
            raise NightgateError(
                f"The TensorRT back end cannot start ({error}). It needs an NVIDIA driver and "
                "the 'cuda' extra: pip install '.[tensorrt,cuda]'."
            ) from error
        self.cuda: Any = pycuda.driver
        self.graphs: Any = driver  # pycuda has no CUDA graphs
        with self._reporting():
            self.cuda.init()
            device = self.cuda.Device(0)
            self.name = "{} (SM {}.{})".format(device.name(), *device.compute_capability())
            # TensorRT works in the primary context.
            self._context = device.retain_primary_context()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Makes the context current in this thread, for one block."""
        with self._reporting():
            self._context.push()
            try:
                yield
            finally:
                self.cuda.Context.pop()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self.cuda.Error as error:
            raise NightgateError(f"GPU error: {error}. Check the driver.") from error


class Lane:
    """A stream of its own, so that one call does not hold up another."""

    def __init__(self, gpu: Gpu) -> None:
        # A blocking stream waits for the default one, so another thread could break a recording.
        self.stream = gpu.cuda.Stream(_NON_BLOCKING)
        self._graphs = gpu.graphs

    def record(self, enqueue: Callable[[], None]) -> Any:
        """A CUDA graph of what `enqueue` puts on the stream."""
        mode = self._graphs.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        _checked(self._graphs.cuStreamBeginCapture(self.stream.handle, mode))
        try:
            enqueue()
        finally:
            ended = self._graphs.cuStreamEndCapture(self.stream.handle)
        (graph,) = _checked(ended)
        (launchable,) = _checked(self._graphs.cuGraphInstantiate(graph, 0))
        _checked(self._graphs.cuGraphDestroy(graph))
        return launchable

    def launch(self, launchable: Any) -> None:
        _checked(self._graphs.cuGraphLaunch(launchable, self.stream.handle))

    def discard(self, launchable: Any) -> None:
        _checked(self._graphs.cuGraphExecDestroy(launchable))


@cache
def open_gpu() -> Gpu:
    return Gpu()


def _checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if int(result[0]) != 0:
        raise NightgateError(f"GPU error: {result[0]!r}. Check the driver.")
    return result[1:]
