"""`adapt` on toy people, whose nights are simulated. It checks the steps, and measures nothing."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from calibration.metrics import Scores
from calibration.simulator import head_frame
from edge_runtime import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.photos import read_photo
from edge_runtime.gallery.learning.trained_on import marked_bundles
from edge_runtime.gallery.learning.views import DoorViews, offer
from edge_runtime.gallery.person import Template
from edge_runtime.install.activate import activate
from export.adapt import split
from export.adapt.collect import scratch_in_memory
from export.adapt.command import adapt
from export.adapt.judge import verdict_at_the_door
from export.translator import Verdict
from scripts.scratch import load_portrait
from tests.support.bundles import owner
from tests.support.learning import CONSENT

SETTINGS = {"kimg": "0.008", "batch": "4", "micro_batch": "4", "checkpoints": "1"}


@pytest.fixture
def recorded(site, toy_people, monkeypatch):
    monkeypatch.setattr(split, "MIN_PEOPLE", 6)
    monkeypatch.setattr(split, "_MIN_TEST_PEOPLE", 2)
    models, space = site.models, site.index.space
    for folder in sorted(toy_people.iterdir())[:7]:
        person_id = site.people.add(folder.name)
        photo = read_photo(folder / "0.jpg")
        vector = models.embed(photo, models.detector.detect(photo)[0], colour=True)
        jpeg = (folder / "0.jpg").read_bytes()
        site.people.add_photo(person_id, jpeg, space, Template(vector, True))
        site.people.update(person_id, CONSENT)
        portrait = load_portrait(folder / "0.jpg", models.detector)
        for seed in range(2):
            night = Picture(head_frame(portrait, seed, (320, 320)))
            face = models.detector.detect(night)[0]
            embedding = models.embed(night, face, colour=False)
            DoorViews(site.people).keep(
                offer(person_id, seed, space, night, face, embedding, False)
            )
    return site


def test_with_too_few_people_it_says_how_many_more(enrolled, tmp_path):
    with pytest.raises(NightgateError, match="needs 20 more"):
        adapt(enrolled.folder, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_from_no_gain_to_a_signed_bundle_and_a_withdrawal(recorded, tmp_path, monkeypatch):
    out = tmp_path / "out"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    outcome = adapt(recorded.folder, out, ["encoder"], SETTINGS)
    assert (outcome.trained_people, outcome.test_people, outcome.bundle) == (5, 2, None)
    assert "Keep the bundle that the door has" in (out / "report.txt").read_text()
    assert not [file for file in out.rglob("*") if file.suffix in (".png", ".jpg", ".db")]
    assert not (tmp_path / "cache").exists()
    assert not list(Path("/dev/shm").glob(f"nightgate-{os.getuid()}-*/arrived/{recorded.id}"))

    # Two steps cannot win, so the rule is overruled to reach the export. The run resumes.
    checkpoint = out / "models" / "encoder" / "full" / "last.safetensors"
    trained_at = checkpoint.stat().st_mtime_ns
    monkeypatch.setattr(Verdict, "won", True)
    bundle = adapt(recorded.folder, out, ["encoder"], SETTINGS).bundle
    assert checkpoint.stat().st_mtime_ns == trained_at
    assert Bundle.load(bundle).signer == owner()

    activate(recorded.folder, bundle)
    people = json.loads((out / "adapt.json").read_text())
    recorded.people.update(people["test"][0], {"learning_consent_date": ""})
    assert marked_bundles(recorded.store) == {}
    recorded.people.delete(people["train"][0])
    assert marked_bundles(recorded.store) == {"active": 1}
    with pytest.raises(NightgateError, match="needs 1 more"):
        adapt(recorded.folder, out, ["encoder"], SETTINGS)
    assert list(out.iterdir()) == []


def test_naming_the_wrong_site_erases_no_models(enrolled, tmp_path):
    other = split.Split(site_id="other", encoders="", train=["a"], validation=[], test=[])
    (tmp_path / "adapt.json").write_text(other.model_dump_json())
    (tmp_path / "models").mkdir()
    with pytest.raises(NightgateError, match="belongs to another site"):
        adapt(enrolled.folder, tmp_path, ["both"])
    assert (tmp_path / "models").exists()


def test_a_run_clears_what_a_kill_left_and_spares_a_running_one(tmp_path, monkeypatch):
    monkeypatch.setattr("export.adapt.collect._MEMORY", tmp_path)
    (abandoned := tmp_path / f"nightgate-{os.getuid()}-abandoned").mkdir()
    with scratch_in_memory(Path("first")) as first:
        assert not abandoned.exists()
        (first / "view.jpg").touch()
        with pytest.raises(NightgateError, match="at work"), scratch_in_memory(Path("first")):
            pass
        with scratch_in_memory(Path("second")):
            assert (first / "view.jpg").exists()
    assert not first.exists()


@pytest.mark.parametrize(
    ("own_gain", "strangers_gain", "won"), [(0.08, 0, True), (0.08, 0.08, False), (0, 0, False)]
)
def test_a_model_wins_by_its_lead_over_strangers_at_the_doors_rate(own_gain, strangers_gain, won):
    rng = np.random.default_rng(0)
    mates = np.repeat(np.arange(10), 20)
    own = mates[:, None] == np.arange(30)
    before = np.where(own, rng.uniform(0.46, 0.6, own.shape), rng.normal(0.12, 0.09, own.shape))
    after = before + np.where(own, own_gain, strangers_gain)
    verdict = verdict_at_the_door(Scores(before, mates), Scores(after, mates))
    assert verdict.fnir_before > 0.1
    assert verdict.won == won
