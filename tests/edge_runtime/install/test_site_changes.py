import csv
import itertools
import shutil
import threading
from contextlib import suppress
from dataclasses import replace

import numpy as np
import onnx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from calibration.simulator import head_clip, head_frame
from edge_runtime import NightgateError, Site
from edge_runtime.base import layout
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.faces.detect import Detector
from edge_runtime.faces.self_test_vectors import with_self_test
from edge_runtime.install.activate import activate
from scripts.processes import eventually
from tests.support.bundles import owner, variant
from tests.support.cli import nightgate
from tests.support.doors import SMALL, feed, live_door


def active(site):
    return Site(site.folder).models.manifest.licences[0].terms


def negated(bundle):
    """Another embedding space, in which the old templates would match nobody."""
    graphs = dict(bundle.graphs)
    for role in ("photo_encoder", "night_encoder"):
        model = onnx.load_from_string(graphs[role])
        model.graph.node.append(onnx.helper.make_node("Neg", [model.graph.output[0].name], ["neg"]))
        model.graph.output[0].name = "neg"
        graphs[role] = model.SerializeToString()
    return with_self_test(bundle.manifest.model_copy(update={"embedding_space": "negated"}), graphs)


def test_a_new_space_is_embedded_before_the_switch_and_rollback_covers_later_people(
    enrolled, bundle, tmp_path
):
    activate(enrolled.folder, variant(negated(bundle), tmp_path / "new"))
    assert enrolled.people.lacking("negated") == []
    with Site(enrolled.folder) as site:
        assert site.identify(COLLINS)[0].score > 0.95
        site.enroll("Hopper", HOPPER)
    activate(enrolled.folder, None)
    with Site(enrolled.folder) as site:
        assert site.matcher.index.space != "negated"
        assert [site.identify(photo)[0].person for photo in (COLLINS, HOPPER)] == [
            "Collins",
            "Hopper",
        ]


@pytest.mark.light
def test_the_first_owner_is_pinned_and_only_two_bundles_are_kept(site, light_bundle, tmp_path):
    activate(site.folder, variant(light_bundle, tmp_path / "first"), owner())
    thief = Ed25519PrivateKey.generate()
    for name, key in (("unsigned", None), ("stolen", thief)):
        with pytest.raises(NightgateError, match="signed"):
            activate(
                site.folder,
                variant(light_bundle, tmp_path / name, key),
                thief.public_key().public_bytes_raw().hex(),
            )
    with pytest.raises(NightgateError, match="did not sign"):
        activate(site.folder, None)
    assert active(site) == "first"
    assert (
        nightgate(
            "activate", variant(light_bundle, tmp_path / "second"), "--site", site.folder
        ).status
        == 0
    )
    assert (active(site), len(list((site.folder / "bundles").iterdir()))) == ("second", 2)


@pytest.mark.light
def test_a_bundle_that_fails_its_self_test_is_not_activated(site, light_bundle, tmp_path):
    vectors = light_bundle.self_test | {
        "detector_outputs": light_bundle.self_test["detector_outputs"] * 2
    }
    with pytest.raises(NightgateError, match="self-test"):
        activate(site.folder, variant(replace(light_bundle, self_test=vectors), tmp_path / "bad"))
    assert active(site) == "MIT"


def test_a_running_door_that_fails_on_the_new_bundle_goes_back(
    enrolled, bundle, collins, tmp_path, monkeypatch
):
    old, detect, stop = enrolled.models.detector, Detector.detect, threading.Event()

    def failing_when_live(detector, picture, thorough=False):
        if threading.current_thread() is camera and live.site.current.bundle != first:
            raise NightgateError("GPU error: out of memory.")
        return detect(old, picture, thorough)

    def frames():
        while not stop.wait(0.01):
            yield np.zeros(SMALL, np.uint8)

    monkeypatch.setattr(Detector, "detect", failing_when_live)
    with live_door(enrolled) as live:
        first, camera = (
            live.site.current.bundle,
            threading.Thread(target=feed, args=(live, frames())),
        )
        camera.start()
        try:
            eventually(lambda: live.health()["frames"])
            with pytest.raises(NightgateError, match="out of memory"):
                activate(enrolled.folder, variant(bundle, tmp_path / "new"))
            eventually(lambda: live.site.current.bundle == first)
        finally:
            stop.set()
            camera.join()
        assert feed(live, head_clip(collins, 4, 1, SMALL))[0][0] == "grant"


def test_a_roster_sets_profiles_and_the_csv_keeps_a_name_as_text(site, tmp_path):
    rows = "Name;Photo;Groups;Valid until;Card number\n"
    rows += f"=1+1;{COLLINS};a, b;2030-01-02;007\nB;{HOPPER};;1/2/2030;"
    (tmp_path / "staff.csv").write_text(rows)
    first, second = site.enroll_from(tmp_path / "staff.csv")
    assert (first.status, second.reason) == ("enrolled", "bad_entry")
    nightgate(
        "people", "set", "=1+1", "--employee-id", "E1", "--valid-until", "", "--site", site.folder
    )
    (person,) = site.people.all()
    assert person.profile.model_dump(exclude_defaults=True) == {
        "groups": ("a", "b"),
        "card_number": 7,
        "employee_id": "E1",
    }

    site.events.append("grant", "matched", person.id, {"score": 0.5, "threshold": 0.48})
    nightgate("events", "--csv", tmp_path / "log.csv", "--site", site.folder)
    assert (tmp_path / "log.csv").stat().st_mode & 0o777 == 0o600
    (row,) = csv.DictReader((tmp_path / "log.csv").read_text("utf-8-sig").splitlines())
    assert (row["person"], row["score"]) == ("'=1+1", "0.5")
    assert (
        "only 0.02"
        in nightgate("report", "--site", site.folder, "--json").lines[0]["better_photo"]["=1+1"]
    )


@pytest.mark.parametrize(("answer", "photos"), [("y", 2), ("n", 1), ("", 1)])
def test_a_template_from_the_camera_needs_the_operators_word(
    enrolled, night_video, collins, answer, photos
):
    nightgate(
        "enroll",
        "Collins",
        "--camera",
        "--source",
        night_video,
        "--site",
        enrolled.folder,
        input=answer,
    )
    assert enrolled.people.find("Collins").photos == photos
    (found,) = enrolled.identify(head_frame(collins, 4))
    assert (found.person, found.threshold >= 0.6) == ("Collins", photos == 2)


@pytest.mark.light
def test_a_site_copied_with_its_links_followed_still_activates(site, light_bundle, tmp_path):
    activate(site.folder, variant(light_bundle, tmp_path / "first"))
    copy = shutil.copytree(site.folder, tmp_path / "copy")
    activate(copy, variant(light_bundle, tmp_path / "new"))
    assert Site(copy).models.manifest.licences[0].terms == "new"
    assert (copy / "previous").resolve().name == (site.folder / "bundle").resolve().name


@pytest.mark.parametrize("earlier_switches", [0, 1])
def test_a_kill_at_any_step_of_a_switch_keeps_the_true_previous_bundle(
    tmp_path, monkeypatch, earlier_switches
):
    class Killed(BaseException):
        pass

    def pair():
        return tuple((site / name).resolve().name for name in ("bundle", "previous"))

    def point_then_die(link, target):
        point_link(link, target)
        if next(steps) == fatal_step:
            raise Killed

    point_link, outcomes = layout.point_link, []
    for fatal_step in range(20):
        site = tmp_path / str(fatal_step)
        for name in "abc":
            (site / "bundles" / name).mkdir(parents=True)
        layout.link(site, "bundle", site / "bundles" / ("a" if earlier_switches else "b"))
        layout.link(site, "previous", site / "bundles/a")
        if earlier_switches:
            layout.switch_to(site, site / "bundles/b")
        steps = itertools.count()
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(layout, "point_link", point_then_die)
            layout.switch_to(site, site / "bundles/c")
        layout.adopt_bundles(site)
        outcomes.append(pair())
    assert set(outcomes) == {("b", "a"), ("c", "b")}
