from contextlib import closing, contextmanager
from itertools import islice

import pytest

from benchmarks.data import mark_screen_blind
from edge_runtime import NightgateError
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import parse_source
from edge_runtime.settings.camera import CameraConfig
from scripts.mosquitto import free_port
from scripts.rtsp import PATTERN, rtsp_server


@contextmanager
def stream(port, credentials=""):
    url = f"rtsp://{credentials}127.0.0.1:{port}/door"
    with closing(read_frames(parse_source(url, CameraConfig()))) as frames:
        yield filter(None, islice(frames, 1000))


def test_the_door_grants_from_a_live_stream(enrolled, night_video):
    with rtsp_server(f"filesrc location={night_video} ! matroskademux ! vp8dec") as (_, port):
        mark_screen_blind(enrolled, url := f"rtsp://127.0.0.1:{port}/door")
        with closing(enrolled.decisions(url)) as decisions:
            # The clip comes round again, and a busy machine may see too little of one showing.
            made = next(each for each in islice(decisions, 20) if each.granted)
    assert made.person == "Collins"
    assert enrolled.events.newest(1)[0].details["replay"] is False


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_codecs(codec):
    with rtsp_server(codec=codec) as (_, port), stream(port) as frames:
        assert [frame.picture.grey.shape for frame in islice(frames, 5)] == [(120, 160)] * 5


def test_a_password_may_hold_anything_and_is_never_shown():
    with rtsp_server(password="p@ss/w:rd#") as (_, port):
        for typed in ("p@ss/w:rd#", "p%40ss%2Fw%3Ard%23"):
            with stream(port, f"admin:{typed}@") as frames:
                assert next(frames).index == 0
        with stream(port, "admin:se@cret@") as frames, pytest.raises(NightgateError) as raised:
            next(frames)
    assert "cret" not in str(raised.value)


def test_a_stream_that_dies_is_picked_up_again():
    with rtsp_server(port=free_port()) as (server, port), stream(port) as frames:
        before = next(frames)
        server.kill()
        server.wait()
        with rtsp_server(PATTERN.replace("160", "320"), port=port):
            after = next(frame for frame in frames if frame.picture.grey.shape == (120, 320))
    assert after.index > before.index
    assert after.time_sec > before.time_sec
