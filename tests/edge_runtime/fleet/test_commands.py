"""The fleet as its manual has it: commands and processes alone."""

import base64
from contextlib import closing

from benchmarks.data import mark_screen_blind
from scripts.mosquitto import Mosquitto, free_port
from scripts.processes import DoorProcess, console_process, eventually
from scripts.rtsp import rtsp_server
from tests.support.cli import nightgate
from tests.support.console import PASSWORD, client
from tests.support.doors import configure


def door_behind_a_tested_camera(site, source):
    """The test comes first: a clip cannot follow a challenge, and would use up its tries."""
    mark_screen_blind(site, source)
    return DoorProcess(site.folder, "--source", source)


def test_from_a_new_hub_to_a_grant_at_another_door(enrolled, new_site, night_video, tmp_path):
    hub, side, port = ("--site", enrolled.folder), new_site("side"), free_port()
    add = ("doors", "add", "Side", "--out", file := tmp_path / "side.door", *hub)
    nightgate(*add).failed_with("doors broker")
    nightgate("doors", "broker", "localhost", "--port", port, "--out", tmp_path / "b", *hub)
    nightgate(*add).failed_with("time_zone")
    configure(enrolled, '[policy]\ntime_zone = "Asia/Tokyo"')
    assert (nightgate(*add).status, file.stat().st_mode & 0o777) == (0, 0o600)
    assert nightgate("doors", "join", file, "--site", side.folder).status == 0
    (tmp_path / "password").write_text(PASSWORD + "\r\n")
    nightgate(
        "users", "add", "ada", "--role", "admin", "--password-file", tmp_path / "password", *hub
    )

    feed = f"filesrc location={night_video} ! matroskademux ! vp8dec"
    with (
        closing(Mosquitto(tmp_path / "b" / "mosquitto.conf", port)),
        console_process(enrolled.folder) as url,
        rtsp_server(feed) as (_, camera),
        door_behind_a_tested_camera(side, f"rtsp://127.0.0.1:{camera}/door"),
        client(url, enrolled, "ada") as api,
    ):
        grants = eventually(lambda: api.get("/api/events?decision=grant").json()["events"], 60)
        assert (grants[0]["door_name"], grants[0]["person"]) == ("Side", "Collins")
        assert grants[0]["time"].endswith("+09:00")
        image = eventually(lambda: api.get("/api/doors/Side/preview").json().get("image"))
        assert base64.b64decode(image)[:2] == b"\xff\xd8"
        nightgate("unlock", "--door", "Side", *hub).failed_with("no relay")
        assert nightgate("doors", "hours", "Side", "staff=always", *hub).status == 0
        listed = nightgate("doors", "--json", *hub).lines[1]
        assert listed["schedules"] == {"staff": ["always"]}
        assert listed["status"]["bundle"] == side.recogniser.bundle_folder.resolve().name
