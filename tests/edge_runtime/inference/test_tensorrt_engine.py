"""Real TensorRT-RTX builds, which need no GPU."""

import subprocess
import sys

import pytest

from edge_runtime.bundle.manifest import ROLES
from edge_runtime.inference import tensorrt_engine
from edge_runtime.inference.tensorrt_engine import build_plan, cached_plan

trt = pytest.importorskip("tensorrt_rtx")


@pytest.mark.parametrize("role", ROLES)
def test_builds_an_engine_that_holds_the_weights(bundle, role):
    assert len(build_plan(bundle.graphs[role])) > len(bundle.graphs[role]) / 2


def test_rebuilds_only_for_another_graph_gpu_or_version_or_after_damage(tmp_path, monkeypatch):
    built = []
    monkeypatch.setattr(tensorrt_engine, "build_plan", lambda graph: built.append(graph) or b"plan")
    assert cached_plan(b"a", "Orin", tmp_path) == cached_plan(b"a", "Orin", tmp_path) == b"plan"
    assert len(built) == 1
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-1])
    assert cached_plan(b"a", "Orin", tmp_path) == b"plan"
    cached_plan(b"b", "Orin", tmp_path)
    cached_plan(b"a", "Thor", tmp_path)
    monkeypatch.setattr(trt, "__version__", "99")
    cached_plan(b"a", "Orin", tmp_path)
    assert len(built) == 5


def test_the_runners_import_with_numpy_alone():
    check = (
        "import sys, edge_runtime.inference.backends;"
        "assert not {'pydantic', 'gi', 'cv2', 'openvino', 'pycuda', 'torch'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
