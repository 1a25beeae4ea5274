"""A site that is thrown away afterwards, master key included."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.data import mark_screen_blind
from calibration.simulator import Portrait
from edge_runtime import Site
from edge_runtime.faces.detect import Detector
from edge_runtime.faces.photos import read_photo
from edge_runtime.gallery.person import Template
from edge_runtime.inference.backends import Backend
from scripts.fetch_test_models import TEST_MODELS


@contextmanager
def scratch_site(bundle: Path | None = None, backend: Backend = "openvino") -> Iterator[Site]:
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, XDG_CONFIG_HOME=folder),
        Site.create(
            Path(folder, "site"), models=TEST_MODELS, bundle=bundle, backend=backend
        ) as site,
    ):
        mark_screen_blind(site)  # so that a grey clip of a turning head needs no challenge
        yield site


def add_crowd(site: Site, count: int) -> None:
    """People with random SFace templates, which match nobody."""
    rng, index = np.random.default_rng(count), site.index
    with site.database.transaction():
        for number in range(count):
            vector = rng.normal(size=128)
            template = Template(vector / np.linalg.norm(vector), colour=True)
            site.people.add_photo(
                site.people.add(f"Person {count} {number}"), b"-", index.space, template
            )


def load_portrait(path: Path, detector: Detector) -> Portrait:
    picture = read_photo(path)
    return Portrait.from_picture(picture, detector.detect(picture)[0].landmarks_xy)
