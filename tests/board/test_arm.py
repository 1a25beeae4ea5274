"""The real models on aarch64, with JetPack 6's Python, numpy and OpenCV."""

import importlib
import pkgutil
import platform
import sys

import cv2
import numpy as np
import pytest

import edge_runtime
from benchmarks.data import play
from calibration.simulator import head_clip

pytestmark = pytest.mark.skipif(platform.machine() != "aarch64", reason="run `make test-arm`")


def test_every_module_of_the_door_imports_with_jetpacks_versions():
    assert sys.version_info[:2] == (3, 10)
    assert np.__version__.startswith("1.26") and cv2.__version__.startswith("4.8")
    for module in pkgutil.walk_packages(edge_runtime.__path__, "edge_runtime."):
        try:
            importlib.import_module(module.name)
        except ModuleNotFoundError as error:
            assert error.name == "evdev"  # it has no wheel, and a board compiles it


def test_an_enrolled_person_is_granted_and_a_stranger_is_not(enrolled, collins, hopper):
    granted = next(play(enrolled, head_clip(collins, 4, 2, (320, 320))))
    assert (granted.decision, granted.person) == ("grant", "Collins")
    refused = next(play(enrolled, head_clip(hopper, 4, 2, (320, 320))))
    assert (refused.decision, refused.person) == ("deny", None)
