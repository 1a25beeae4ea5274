import zipfile

import pytest
from typer.testing import CliRunner

from edge_runtime.base.layout import CONFIG
from edge_runtime.base.samples import COLLINS
from edge_runtime.gallery.pins import PinResult
from nightgate.app import app


@pytest.fixture
def run(site):
    def invoke(*arguments, typed=None):
        words = [*map(str, arguments), "--site", str(site.folder)]
        return CliRunner().invoke(app, words, input=typed, catch_exceptions=False)

    return invoke


def test_a_visitor_is_enrolled_with_their_times_and_a_warning(site, run):
    times = ["--valid-from", "2026-03-25 09:00", "--valid-until", "25/03/2026 17:30"]
    ran = run("enroll", "Eileen", COLLINS, *times)
    assert "Cannot enter. Their access has ended" in ran.output
    assert str(site.people.find("Eileen").profile.valid_until) == "2026-03-25 17:30:00"


def test_a_pin_is_typed_unseen(site, run):
    al = site.people.add("Al")
    ran = run("people", "pin", "al", typed="90417352\n90417352\n")
    assert "90417352" not in ran.output
    assert site.people.verify_pin(al, "90417352") is PinResult.RIGHT
    run("people", "pin", "al", "--clear")
    assert not site.people.get(al).has_pin


def test_an_export_is_private(site, run, tmp_path):
    site.people.add("Al")
    run("people", "export", "Al", "--out", out := tmp_path / "al.zip")
    assert out.stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(out) as archive:
        assert "holds on Al" in archive.read("index.html").decode()


def test_revoking_works_despite_a_typo_and_says_what_is_left(site, run, caplog):
    al = site.people.add("Al")
    (site.folder / CONFIG).write_text("[door\n")
    assert run("people", "disable", "Al").exit_code == 0
    assert not site.people.get(al).enabled
    assert CONFIG in caplog.text
    assert "Backups" in run("people", "delete", "Al", "--note", "E17").output
    assert site.people.history(al)[-1].note == "E17"
