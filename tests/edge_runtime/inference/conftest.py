import pytest

from edge_runtime.inference.backends import best_backend


@pytest.fixture
def gpu(request):
    if best_backend() != "tensorrt" and not request.config.getoption("--gpu"):
        pytest.skip("needs a GPU, TensorRT and pycuda: make test-gpu")
