import zipfile

import pytest
from typer.testing import CliRunner

from edge_runtime import NightgateError
from edge_runtime.base.layout import CONFIG, DATABASE
from edge_runtime.base.samples import COLLINS
from edge_runtime.gallery.pins import PinResult
from edge_runtime.store import hold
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


@pytest.mark.parametrize("name", [CONFIG, DATABASE])
def test_no_output_replaces_a_file_of_the_site(site, run, tmp_path, name):
    al = site.people.add("Al")
    roster = tmp_path / "staff.csv"
    roster.write_text("name,groups\nAl,night\n")
    target = site.folder / name
    inode = target.stat().st_ino
    with pytest.raises(NightgateError, match="exists"):
        run("people", "export", "Al", "--out", target)
    assert run("people", "sync", roster, "--apply", "--refused", target).exit_code == 2
    assert target.stat().st_ino == inode
    assert site.people.get(al).profile.groups == ()


def test_a_list_of_refused_rows_replaces_the_last_one(run, tmp_path):
    roster = tmp_path / "staff.csv"
    refused = tmp_path / "refused.csv"
    for day in ("soon", "", "later"):
        roster.write_text(f"name,last day\nAl,{day}\n")
        assert run("people", "sync", roster, "--refused", refused).exit_code == bool(day)
    assert "later" in refused.read_text()


@pytest.mark.parametrize(
    "words",
    [
        ["Eileen", COLLINS, "--valid-until", "2099-03-25", "17:30"],
        ["Eileen", "Collins", COLLINS],
        [COLLINS, COLLINS],
    ],
)
def test_missing_quotes_or_a_missing_name_enrol_nobody(site, run, words):
    assert run("enroll", *words).exit_code == 2
    assert site.people.all() == []


def test_a_change_and_the_list_show_a_persons_limits(site, run):
    site.people.add("Al")
    ran = run("people", "set", "Al", "--groups", "stafff", "--valid-until", "2099-01-02")
    assert "No door has hours for stafff" in ran.output
    assert "Al  (groups stafff; valid until 2099-01-02)" in run("people", "list").output


def test_the_list_says_that_a_restored_site_admits_nobody(site, run):
    assert "admits nobody" not in run("people", "list").output
    hold.after_restore(site.database, 1.7e9)
    assert "admits nobody" in run("people", "list").output


def test_events_are_read_despite_a_typo(site, run):
    site.events.append("grant", "matched", site.people.add("Al"), {})
    (site.folder / CONFIG).write_text("[door\n")
    assert "grant Al: matched" in run("events").output
    assert "unaltered" in run("events", "--verify").output
