"""One door, several cameras."""

from contextlib import closing

import pytest

from benchmarks.data import mark_screen_blind
from edge_runtime import NightgateError
from scripts.processes import DoorProcess, eventually
from scripts.rtsp import rtsp_server
from tests.support.doors import configure


def test_the_second_camera_grants_and_the_loss_of_either_shows(enrolled, night_video):
    feed = f"filesrc location={night_video} ! matroskademux ! vp8dec"
    with rtsp_server() as (idle, first), rtsp_server(feed) as (_, second):
        urls = [f"rtsp://127.0.0.1:{port}/door" for port in (first, second)]
        configure(enrolled, f"[camera]\nsource = {urls}")
        mark_screen_blind(enrolled)
        with DoorProcess(enrolled.folder) as door:
            while (made := door.decisions.get(timeout=60))["decision"] != "grant":
                pass
            assert (made["person"], made["camera"]) == ("Collins", 1)
            idle.kill()
            eventually(lambda: door.health()["state"] == "offline")


def test_a_missing_camera_is_an_error_and_a_file_never_joins_a_live_door(enrolled, night_video):
    with rtsp_server() as (_, port):
        url = f"rtsp://127.0.0.1:{port}/door"
        with (
            pytest.raises(NightgateError, match="no camera"),
            closing(enrolled.decisions([url, "/dev/video99"])) as decisions,
        ):
            next(decisions)
        with pytest.raises(NightgateError, match="one file"):
            enrolled.decisions([url, night_video])
