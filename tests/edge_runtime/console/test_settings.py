import sys
from contextlib import closing

import pytest

from edge_runtime import NightgateError
from edge_runtime.console import server
from edge_runtime.console.door_runner import DoorRunner
from edge_runtime.console.pages.settings import section_of, section_titles
from edge_runtime.console.settings_form import inputs_of, is_secret, shown, values_from
from edge_runtime.console.wording import with_titles
from edge_runtime.settings.schema import Config
from edge_runtime.store import clock
from nightgate.console import serve
from tests.support.console import client, console_thread


def test_every_setting_has_a_page_and_reads_back_as_it_is_shown(admin, site):
    for name in section_titles():
        assert admin.get(f"/settings/{name}").status_code == 200
        section = section_of(Config(), name)
        keys = [key for key, _ in section if not is_secret(key) and key != "schedules"]
        typed = {each.name: each.value for each in inputs_of(section, site.store, keys)}
        assert values_from(section, typed) == section.model_dump(mode="json", include=set(keys))


@pytest.mark.parametrize(
    ("address", "safe"),
    [
        ("/dev/video0", "/dev/video0"),
        ("rtsp://camera:554", "rtsp://camera:554"),
        ("rtsp://me:secret@camera", "rtsp://camera/..."),
        ("rtsp://me:sec@ret@[::1]/a", "rtsp://[::1]/..."),
        ("rtsp://camera/user=me&password=secret", "rtsp://camera/..."),
        ("rtsp://me:sec/ret@camera/a", "rtsp://..."),
        ("http://relay:80/cm?password=sec@ret", "http://..."),
    ],
)
def test_no_part_of_a_password_is_shown(address, safe):
    assert shown(address) == safe


def test_a_message_calls_settings_by_their_labels():
    text = "Set door.pulse_sec in site.toml, or unlock_user, and not {pulse_sec} or a name."
    assert with_titles(text, Config().door) == (
        "Set “Seconds unlocked” in site.toml, or “User”, and not {pulse_sec} or a name."
    )


def test_a_form_cannot_name_the_file_that_a_secret_goes_to(admin, site):
    form = {"was": {"key_file": ""}, "now": {"key_file": "elsewhere"}}
    before = (site.folder / "site.toml").read_text()
    assert admin.put("/forms/settings/storage", json=form).json() == {
        "said": "Nothing has changed."
    }
    assert (site.folder / "site.toml").read_text() == before


def test_a_door_that_cannot_start_says_why_and_a_service_is_installed(staffed):
    installed = []
    failing = [sys.executable, "-c", "raise SystemExit('Error: The camera is away.')"]
    with (
        closing(DoorRunner(staffed.folder, failing, lambda: installed.append(True))) as runner,
        console_thread(staffed, runner) as url,
        client(url, staffed, "ada") as admin,
    ):
        with pytest.raises(NightgateError, match="camera is away"):
            runner.start(on_trial=True)
        assert "The camera is away." in admin.get("/setup/camera").text
        assert admin.post("/forms/door/service").status_code == 204
        assert installed and not runner.fault


def test_a_clock_in_doubt_is_named_until_it_is_confirmed(admin, site, monkeypatch):
    assert "clock is in doubt" not in admin.get("/people").text
    now, offset = clock._read()
    monkeypatch.setattr(clock, "_read", lambda: (now + 9999, offset + 9999))
    monkeypatch.setattr(clock, "synchronised", lambda: False)
    assert "clock is in doubt" in admin.get("/people").text
    assert "The clock is right" in admin.get("/doors").text
    admin.post("/forms/clock")
    assert "clock is in doubt" not in admin.get("/people").text


def test_serve_prints_the_link_that_claims_a_site_on_a_line_of_its_own(site, monkeypatch, capsys):
    monkeypatch.setattr(server, "serve", lambda *given: given[-1]("http://a", "http://a/claim/b"))
    serve(site=site.folder)
    assert capsys.readouterr().out.splitlines()[-1] == "http://a/claim/b"
