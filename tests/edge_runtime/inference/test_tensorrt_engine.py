"""Real TensorRT-RTX builds, which need no GPU."""

import subprocess
import sys

import pytest

from edge_runtime import NightgateError
from edge_runtime.bundle.manifest import ROLES
from edge_runtime.inference import tensorrt_engine
from edge_runtime.inference.tensorrt_engine import build_plan, cached_plan, engine_path
from edge_runtime.inference.tensorrt_runner import TensorRtRunner
from tests.support.bundles import plan_of

trt = pytest.importorskip("tensorrt_rtx")


@pytest.mark.parametrize("role", ROLES)
def test_builds_an_engine_that_holds_the_weights(bundle, role):
    assert len(plan_of(bundle, role)) > len(bundle.graphs[role]) / 2


def test_builds_the_detector_at_its_largest_size_and_refuses_a_wrong_one(bundle):
    assert build_plan(bundle.graphs["detector"], (1, 1, *TensorRtRunner.sizes_hw[-1]))
    with pytest.raises(NightgateError, match="cannot run shape"):
        build_plan(bundle.graphs["detector"], (1, 3, 128, 128))


def test_rebuilds_only_for_another_graph_shape_gpu_or_version_or_after_damage(
    tmp_path, monkeypatch
):
    def plan(graph=b"a", shape=(1,), gpu="Orin"):
        return cached_plan(graph, shape, engine_path(graph, shape, gpu, tmp_path))

    built = []
    monkeypatch.setattr(tensorrt_engine, "build_plan", lambda *x: built.append(x) or b"plan")
    assert (plan(), plan(), len(built)) == (b"plan", b"plan", 1)
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-1])
    assert plan() == plan(graph=b"b") == plan(shape=(2,)) == plan(gpu="Thor") == b"plan"
    monkeypatch.setattr(trt, "__version__", "99")
    assert (plan(), len(built)) == (b"plan", 6)


def test_the_runners_import_with_numpy_alone():
    check = (
        "import sys, edge_runtime.inference.backends;"
        "assert not {'pydantic', 'gi', 'cv2', 'openvino', 'pycuda', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
