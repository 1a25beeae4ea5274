"""MJPEG over HTTP, and pinned certificates, against real servers on loopback."""

import io
import ssl
import threading
from contextlib import closing, contextmanager
from itertools import islice

import numpy as np
import pytest
from PIL import Image

from edge_runtime import NightgateError
from edge_runtime.capture import certificate as trust
from edge_runtime.capture.gst import gi_module
from edge_runtime.capture.mjpeg import MAX_JPEG_BYTES, split_jpegs
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import parse_source
from edge_runtime.settings.camera import CameraConfig
from scripts.mjpeg import MjpegCamera
from scripts.mosquitto import free_port
from scripts.processes import eventually
from scripts.rtsp import rtsp_server
from tests.support.certificates import self_signed

ORANGE = np.full((48, 66, 3), (200, 120, 50), np.uint8)


@contextmanager
def stream(url, **settings):
    with closing(read_frames(parse_source(url, CameraConfig(**settings)))) as frames:
        yield filter(None, islice(frames, 2000))


def failure(url, **settings):
    with pytest.raises(NightgateError) as raised, stream(url, **settings) as frames:
        next(frames)
    return str(raised.value)


def jpeg(level, **options):
    Image.new("L", (16, 16), level).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize("login", ["", "basic", "digest"])
def test_each_login_gives_the_picture(login, monkeypatch):
    monkeypatch.setenv("http_proxy", "no proxy at all")
    with (
        MjpegCamera(ORANGE, login=login, password="p@ss/w:rd#") as camera,
        stream(camera.url) as frames,
    ):
        frame = next(frames)
    assert np.abs(frame.picture.rgb().astype(int) - ORANGE).max() <= 4
    assert not frame.replay
    assert {seen.partition(" ")[0].lower() for seen in camera.logins_seen} == {"", login}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (":secret", ":hunter2", "refused the login"),
        ("/stream", "/", "serves text/html"),
        ("/stream", "/video?pwd=hunter2", "HTTP 404"),
    ],
)
def test_a_wrong_address_names_the_cause_and_no_password(old, new, cause):
    with MjpegCamera(login="digest") as camera:
        message = failure(camera.url.replace(old, new))
    assert cause in message
    assert "hunter2" not in message and "secret" not in message


@pytest.mark.parametrize("text", ["http://", "http://admin:hunter2", "rtsp://[::1/door"])
def test_a_malformed_address_is_refused_unquoted(text):
    with pytest.raises(NightgateError, match="address is like") as raised:
        parse_source(text, CameraConfig())
    assert "hunter2" not in str(raised.value)


def test_a_camera_that_restarts_is_picked_up_again_and_no_thread_is_left():
    before = set(threading.enumerate())
    with MjpegCamera(port=free_port()) as camera, stream(camera.url) as frames:
        next(frames)
        camera.close()
        with MjpegCamera(ORANGE, port=camera.port):
            assert any(frame.picture.shape == (48, 66) for frame in frames)
    started = set(threading.enumerate()) - before
    eventually(lambda: not any("_push_all" in x.name and x.is_alive() for x in started))


@pytest.mark.parametrize("chunk", [1, 7, 100_000])
def test_jpegs_are_found_whatever_lies_between_and_inside_them(chunk):
    with_thumbnail = jpeg(10, exif=b"Exif\0\0" + jpeg(99))
    whole = [with_thumbnail, jpeg(20, progressive=True), jpeg(30)]
    data = b"--x\r\nContent-Length: 1\r\n\r\n".join([b"", whole[0], jpeg(5)[:-3], *whole[1:]])
    assert list(split_jpegs(data[i : i + chunk] for i in range(0, len(data), chunk))) == whole


def test_an_endless_picture_is_refused():
    with pytest.raises(NightgateError, match="no whole JPEG"):
        list(split_jpegs([jpeg(1)[:-2], bytes(MAX_JPEG_BYTES)]))


def test_https_takes_the_pinned_certificate_alone(tmp_path):
    pinned, other = self_signed(tmp_path / "a.pem"), self_signed(tmp_path / "b.pem")
    with MjpegCamera(login="basic", certificate=tmp_path / "a.pem") as camera:
        assert "cameras pin" in failure(camera.url)
        assert "not the pinned one" in failure(camera.url, certificate_sha256=other)
        assert camera.logins_seen == []
        with stream(camera.url, certificate_sha256=pinned) as frames:
            assert next(frames).index == 0


def test_rtsps_takes_the_pinned_certificate_alone(tmp_path):
    pinned, other = self_signed(tmp_path / "a.pem"), self_signed(tmp_path / "b.pem")
    with rtsp_server(password="secret", certificate=str(tmp_path / "a.pem")) as (_, port):
        url = f"rtsps://admin:secret@127.0.0.1:{port}/door"
        assert "cameras pin" in failure(url)
        assert "cameras pin" in failure(url, certificate_sha256=other)
        with stream(url, certificate_sha256=pinned) as frames:
            assert next(frames).picture.shape == (120, 160)
        shown = trust.fetch_certificate(f"rtsps://127.0.0.1:{port}/door")
    assert trust.fingerprint(shown) == pinned.replace(":", "").lower()
    assert ssl.DER_cert_to_PEM_cert(shown) in (tmp_path / "a.pem").read_text()


def test_a_certificate_that_the_system_trusts_does_not_stand_in_for_the_pinned_one(tmp_path):
    self_signed(trusted := tmp_path / "a.pem", 2099, "127.0.0.1")
    gio = gi_module("Gio", "2.0")
    gio.TlsBackend.get_default().set_default_database(gio.TlsFileDatabase.new(str(trusted)))
    trust._take_authorities.cache_clear()
    with rtsp_server(password="secret", certificate=str(trusted)) as (_, port):
        url = f"rtsps://admin:secret@127.0.0.1:{port}/door"
        with stream(url) as frames:
            assert next(frames).index == 0
        assert "cameras pin" in failure(url, certificate_sha256="0" * 64)


def test_a_pin_on_an_unencrypted_source_is_an_error():
    with pytest.raises(NightgateError, match="certificate_sha256"):
        parse_source("rtsp://127.0.0.1/door", CameraConfig(certificate_sha256="0" * 64))
