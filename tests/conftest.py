import os
import shutil
from pathlib import Path

import pytest

from calibration.simulator import FPS, head_clip
from edge_runtime import Site
from edge_runtime.bundle.default import default_bundle
from edge_runtime.capture.writer import write_video
from edge_runtime.faces.models import Models
from edge_runtime.samples import COLLINS, HOPPER
from scripts.fetch_test_models import TEST_MODELS
from scripts.scratch import load_portrait


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="fail where TensorRT cannot run")


@pytest.fixture(scope="session", autouse=True)
def _private_keys(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture(scope="session")
def data():
    if "NIGHTGATE_TEST_DATA" not in os.environ:
        pytest.skip("needs real faces: set NIGHTGATE_TEST_DATA")
    return Path(os.environ["NIGHTGATE_TEST_DATA"])


@pytest.fixture(scope="session")
def bundle():
    return default_bundle(TEST_MODELS)


@pytest.fixture(scope="session")
def bundle_folder(bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles") / "default"
    bundle.save(folder)
    return folder


@pytest.fixture(scope="session")
def models(bundle):
    return Models(bundle)


@pytest.fixture(scope="session")
def _empty_site(bundle_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    Site.create(folder, bundle=bundle_folder, backend="openvino").close()
    return folder


@pytest.fixture
def site(_empty_site, models, tmp_path):
    """An empty site. It shares the running models, and hard links to the graphs."""

    def link_graphs(source, target):
        return (os.link if source.endswith(".onnx") else shutil.copy)(source, target)

    shutil.copytree(_empty_site, tmp_path / "site", copy_function=link_graphs)
    with Site(tmp_path / "site") as opened:
        opened.models = models
        yield opened
        vars(opened).pop("models", None)


@pytest.fixture
def enrolled(site):
    assert site.enroll("Collins", COLLINS).status == "enrolled"
    return site


@pytest.fixture(scope="session")
def collins(models):
    return load_portrait(COLLINS, models.detector)


@pytest.fixture(scope="session")
def hopper(models):
    return load_portrait(HOPPER, models.detector)


@pytest.fixture(scope="session")
def night_video(collins, tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "collins.webm"
    write_video(path, head_clip(collins, 4, 2), FPS)
    return path
