"""The runner's use of contexts, buffers and CUDA graphs, against a stand-in for the GPU.

This shows the order of our calls. Only test_contract.py, on a GPU, shows that they work.
"""

import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from edge_runtime import NightgateError
from edge_runtime.inference import tensorrt_runner
from edge_runtime.inference.gpu import Gpu

trt = pytest.importorskip("tensorrt_rtx")
driver = pytest.importorskip("cuda.bindings.driver")


class PretendCuda:
    """Work on the stream happens only at `synchronize`. The engine doubles its input."""

    Error = ZeroDivisionError
    handle = 7

    def __init__(self):
        self.depth, self.enqueued, self.launch_status = 0, 0, 0
        self.queue, self.memory, self.addresses = [], {}, {}
        self.Context = self

    def init(self): ...
    def Device(self, _):
        names = {"name": lambda: "Pretend", "compute_capability": lambda: (8, 7)}
        return SimpleNamespace(retain_primary_context=lambda: self, **names)

    def push(self):
        self.depth += 1

    def pop(self):
        self.depth -= 1

    def Stream(self, flags):
        assert flags == int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
        return self

    def pagelocked_empty(self, shape, dtype):
        assert self.depth
        return np.empty(shape, dtype)

    def mem_alloc(self, _):
        block = mock.MagicMock()
        block.__int__.return_value = id(block)
        block.free = lambda: self.memory.pop(id(block))
        self.memory[id(block)] = None
        return block

    def memcpy_htod_async(self, block, host, _):
        self.queue.append(lambda: self.memory.update({int(block): host.copy()}))

    def memcpy_dtoh_async(self, host, block, _):
        self.queue.append(lambda: np.copyto(host, self.memory[int(block)]))

    def execute(self, _):
        source, result = self.addresses["in"], self.addresses["out"]
        self.enqueued += 1
        self.queue.append(lambda: self.memory.update({result: 2 * self.memory[source]}))
        return True

    def synchronize(self):
        assert self.depth
        while self.queue:
            self.queue.pop(0)()

    def end_capture(self, _):
        graph, self.queue = self.queue, []
        return 0, graph

    def launch(self, graph, _):
        self.queue += graph
        return (self.launch_status,)


@pytest.fixture
def pretend(monkeypatch, tmp_path):
    cuda = PretendCuda()
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=cuda))
    monkeypatch.setitem(sys.modules, "pycuda.driver", cuda)
    for name, stand_in in {
        "cuStreamBeginCapture": lambda *_: (0,),
        "cuStreamEndCapture": cuda.end_capture,
        "cuGraphInstantiate": lambda graph, _: (0, graph),
        "cuGraphLaunch": cuda.launch,
        "cuGraphDestroy": lambda _: (0,),
        "cuGraphExecDestroy": lambda _: (0,),
    }.items():
        monkeypatch.setattr(driver, name, stand_in)  # fails if the real module lacks the name
    context = mock.Mock(spec=trt.IExecutionContext)
    context.get_tensor_shape.return_value = (1, 3)
    context.set_tensor_address.side_effect = cuda.addresses.__setitem__
    context.execute_async_v3.side_effect = cuda.execute
    engine = mock.Mock(spec=trt.ICudaEngine, num_io_tensors=2)
    engine.get_tensor_name.side_effect = ["out", "in"].__getitem__
    modes = {"in": trt.TensorIOMode.INPUT, "out": trt.TensorIOMode.OUTPUT}
    engine.get_tensor_dtype.return_value = trt.float32
    engine.get_tensor_mode.side_effect = modes.get
    engine.create_execution_context.return_value = context
    engine.create_runtime_config().create_runtime_cache().serialize.return_value = b"kernels"
    monkeypatch.setattr(
        trt, "Runtime", lambda _: SimpleNamespace(deserialize_cuda_engine=lambda _: engine)
    )
    monkeypatch.setattr(tensorrt_runner, "open_gpu", Gpu)
    monkeypatch.setattr(tensorrt_runner, "cached_plan", lambda *_: b"")
    return cuda, tensorrt_runner.TensorRtRunner(b"", tmp_path)


def test_records_once_replays_after_and_frees_everything(pretend):
    cuda, runner = pretend
    with runner:
        results = [runner.run(np.full((1, 3), value, np.uint8)) for value in (1, 2, 3)]
    assert [result[0, 0] for result in results] == [2, 4, 6]
    assert (cuda.enqueued, cuda.depth, cuda.memory) == (8, 0, {})


def test_a_crowd_records_nothing_new(pretend):
    cuda, runner = pretend
    runner.run(np.ones((1, 3)))
    recorded = cuda.enqueued
    results = runner.run_each([np.full((1, 3), value) for value in range(6)])
    assert [result[0, 0] for result in results] == [0, 2, 4, 6, 8, 10]
    assert cuda.enqueued == recorded


def test_a_failed_launch_raises_and_does_not_return_the_last_result(pretend):
    cuda, runner = pretend
    runner.run(np.ones((1, 3)))
    cuda.launch_status = driver.CUresult.CUDA_ERROR_LAUNCH_FAILED
    with pytest.raises(NightgateError, match="GPU error"):
        runner.run(np.ones((1, 3)))
    assert cuda.depth == 0
