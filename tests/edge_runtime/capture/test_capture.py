"""Real GStreamer pipelines. A V4L2 device is stood in for by a test source with its formats."""

import http.server
import struct
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge_runtime import NightgateError
from edge_runtime.capture import pipeline
from edge_runtime.capture.gst import caps, element, gi_module
from edge_runtime.capture.pixels import PixelReader
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import FileSource, V4l2Source, parse_source
from edge_runtime.settings.camera import CameraConfig

ORANGE = (
    "videotestsrc is-live=1 pattern=solid-color foreground-color=0xffc87832"  # RGB 200, 120, 50
)


def record(path, description):
    gst = gi_module()
    recorder = gst.parse_launch(description.replace("SINK", "filesink name=sink"))
    recorder.get_by_name("sink").set_property("location", str(path))
    recorder.set_state(gst.State.PLAYING)
    ends = gst.MessageType.EOS | gst.MessageType.ERROR
    assert recorder.get_bus().timed_pop_filtered(30 * gst.SECOND, ends).type == gst.MessageType.EOS
    recorder.set_state(gst.State.NULL)
    return FileSource(path)


@dataclass(frozen=True)
class PretendV4l2(V4l2Source):
    offers: str = ""

    def elements(self):
        device = gi_module().parse_bin_from_description(self.offers, True)
        return [device]


@contextmanager
def camera(offers, **settings):
    source = PretendV4l2(Path("/dev/video9"), CameraConfig(**settings), offers)
    with closing(read_frames(source)) as frames:
        yield filter(None, frames)


def is_orange(frames):
    rgb = next(frames).picture.rgb()
    return rgb.shape == (242, 322, 3) and np.abs(rgb.astype(int) - (200, 120, 50)).max() <= 4


@pytest.mark.parametrize("name", ["I420", "NV12", "YUY2", "Y42B", "Y444", "UYVY"])
@pytest.mark.parametrize("colorimetry", ["bt601", "bt709"])
def test_colour_formats_at_a_width_that_needs_padding(name, colorimetry):
    offers = f"video/x-raw,width=322,height=242,format={name},colorimetry={colorimetry} ! identity"
    with camera(f"{ORANGE} ! {offers}") as frames:
        assert is_orange(frames)


def test_mjpeg(tmp_path):
    Image.new("RGB", (322, 242), (200, 120, 50)).save(tmp_path / "f.jpg", subsampling="4:2:2")
    offers = "caps=image/jpeg,width=322,height=242,framerate=30/1"
    with camera(f"multifilesrc location={tmp_path}/f.jpg loop=1 {offers} ! identity") as frames:
        assert is_orange(frames)


def test_jpeg_goes_to_jpegdec_whatever_outranks_it(tmp_path, monkeypatch):
    Image.new("RGB", (322, 242), (200, 120, 50)).save(tmp_path / "f.jpg")
    offers = "caps=image/jpeg,width=322,height=242,framerate=30/1,parsed=true"
    rival, plugged = gi_module().ElementFactory.find("avdec_mjpeg"), []
    monkeypatch.setattr(pipeline, "_hold_no_frames", lambda _, added: plugged.append(added))
    rank = rival.get_rank()
    rival.set_rank(1000)
    try:
        feed = f"multifilesrc location={tmp_path}/f.jpg loop=1 {offers} ! identity"
        with camera(feed) as frames:
            assert is_orange(frames)
    finally:
        rival.set_rank(rank)
    assert plugged[-1].get_factory().get_name() == "jpegdec"


def test_a_decoder_that_holds_frames_back_is_told_not_to():
    gobject = gi_module("GObject", "2.0")

    class JetsonDecoder(gobject.Object):
        disable_dpb = gobject.Property(type=bool, default=False)

    pipeline._hold_no_frames(None, decoder := JetsonDecoder())
    pipeline._hold_no_frames(None, element("jpegdec"))
    assert decoder.disable_dpb


def test_a_cameras_grey_is_not_stretched_whatever_its_label(tmp_path):
    (tmp_path / "ramp").write_bytes(bytes(range(256)) * 2)
    label = "video/x-raw,format=GRAY8,width=256,height=2,framerate=30/1,colorimetry=2:0:0:0"
    with camera(f"multifilesrc location={tmp_path}/ramp loop=1 caps={label} ! identity") as frames:
        assert next(frames).picture.grey[0].tolist() == list(range(256))


@pytest.mark.parametrize(("bits", "setting"), [(10, 0), (12, 0), (16, 0), (9, 9)])
def test_sixteen_bit_frames_use_their_real_depth_and_stride(bits, setting):
    gst, reader = gi_module(), PixelReader(setting)

    def read(rows):
        padded = np.pad(np.array(rows, "<u2"), ((0, 0), (0, 1)), constant_values=0xFFFF)
        layout = caps("video/x-raw,format=GRAY16_LE,width=3,height=2")
        sample = gst.Sample.new(gst.Buffer.new_wrapped(padded.tobytes()), layout, None, None)
        return reader.read(sample).grey.tolist()

    top = 2**bits - 1
    assert read([[0, top // 5, top], [top, 0, 0]]) == [[0, 51, 255], [255, 0, 0]]
    assert read([[top // 5] * 3] * 2) == [[51] * 3] * 2  # a dark frame is not brightened


def test_a_slow_reader_gets_the_newest_frame():
    with camera(f"{ORANGE} ! video/x-raw,width=64,height=48,framerate=50/1 ! identity") as frames:
        first = next(frames)
        time.sleep(1.5)
        second = next(frames)
    assert first.stale()
    assert second.time_sec - first.time_sec > 1
    assert second.index - first.index > 5
    assert not second.replay


def test_a_file_gives_every_frame_on_its_own_clock_and_ignores_sound(tmp_path):
    source = record(
        tmp_path / "a ! b'.mkv",
        "videotestsrc num-buffers=40 ! video/x-raw,framerate=10/1 ! x264enc ! matroskamux name=m "
        "! SINK audiotestsrc num-buffers=200 ! vorbisenc ! queue ! m.",
    )
    frames = list(read_frames(source))
    assert [frame.index for frame in frames] == list(range(40))
    assert np.allclose(np.diff([frame.time_sec for frame in frames]), 0.1)
    assert frames[0].replay

    source.path.write_bytes(source.path.read_bytes()[: source.path.stat().st_size // 2])
    assert 0 < len(list(read_frames(source))) < 40


def test_a_phones_rotation_tag_is_applied(tmp_path):
    source = record(
        tmp_path / "v.mp4",
        "videotestsrc num-buffers=3 ! video/x-raw,width=64,height=32 ! x264enc ! mp4mux ! SINK",
    )
    data, one = bytearray(source.path.read_bytes()), 1 << 16
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, one, 0, -one, 0)
    source.path.write_bytes(data)
    assert {frame.picture.grey.shape for frame in read_frames(source)} == {(64, 32)}


def test_squeezed_pixels_are_made_square(tmp_path):
    squeezed = "video/x-raw,width=32,height=48,pixel-aspect-ratio=2/1"
    source = record(
        tmp_path / "v.mp4", f"videotestsrc num-buffers=3 ! {squeezed} ! x264enc ! mp4mux ! SINK"
    )
    assert {frame.picture.shape for frame in read_frames(source)} == {(48, 64)}


@pytest.mark.parametrize("muxer", ["matroskamux", "mp4mux faststart=true", "mp4mux"])
def test_a_file_that_was_cut_off_gives_what_it_has_or_says_so(tmp_path, monkeypatch, muxer):
    feed = "videotestsrc pattern=snow num-buffers=30 ! x264enc tune=zerolatency"
    source = record(tmp_path / "v", f"{feed} ! {muxer} ! SINK")
    source.path.write_bytes(source.path.read_bytes()[: source.path.stat().st_size * 2 // 3])
    if muxer == "mp4mux":
        # Its demuxer's error is often lost, and then the reader's patience runs out instead.
        monkeypatch.setattr("edge_runtime.capture.reader._FIRST_FRAME_SEC", 1)
        with pytest.raises(NightgateError, match="cut off"):
            list(read_frames(source))
    else:
        assert 5 < len(list(read_frames(source))) < 30


def test_a_frame_past_the_limit_is_refused(tmp_path):
    wide = "videotestsrc num-buffers=1 ! video/x-raw,width=8200,height=32 ! jpegenc ! matroskamux"
    with pytest.raises(NightgateError, match="8192 px"):
        list(read_frames(record(tmp_path / "v.mkv", f"{wide} ! SINK")))


def test_a_file_without_video_is_an_error(tmp_path):
    sound = record(tmp_path / "a.ogg", "audiotestsrc num-buffers=9 ! vorbisenc ! oggmux ! SINK")
    (tmp_path / "empty").touch()
    for source in (sound, FileSource(tmp_path / "empty")):
        with pytest.raises(NightgateError, match="Cannot read"):
            list(read_frames(source))


def test_a_playlist_fetches_nothing(tmp_path):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            asked.append(self.raw_requestline)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "v.mp4").write_text(
            "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n"
            f"http://127.0.0.1:{server.server_port}/a.ts\n#EXT-X-ENDLIST\n"
        )
        with pytest.raises(NightgateError):
            list(islice(read_frames(FileSource(tmp_path / "v.mp4")), 1))
        server.shutdown()
    assert asked == []


def test_a_csi_source_asks_for_its_sensor_and_size_in_nvmm_memory(monkeypatch):
    made = {}

    def note(factory, **properties):
        made[factory] = properties
        return element("identity")

    monkeypatch.setattr("edge_runtime.capture.sources.element", note)
    parse_source("csi://1", CameraConfig(width=800, height=600)).elements()
    assert made["nvarguscamerasrc"] == {"sensor_id": 1}
    wanted = caps("video/x-raw(memory:NVMM),format=NV12,width=800,height=600")
    assert made["capsfilter"]["caps"].is_equal(wanted)


@pytest.mark.parametrize("text", ["ftp://127.0.0.1/a", "csi://x", "file:///a"])
def test_other_kinds_of_source_are_refused(text):
    with pytest.raises(NightgateError, match="A source is"):
        parse_source(text, CameraConfig())


def test_a_by_id_path_is_a_camera_even_while_it_is_unplugged():
    assert parse_source("/dev/v4l/by-id/usb-IR_Camera-video-index0", CameraConfig()).live


def test_openvino_survives_being_loaded_after_gstreamer(bundle_folder):
    script = (
        "import sys, pathlib; from edge_runtime.capture.gst import gi_module; gi_module();"
        "from edge_runtime.inference.openvino_runner import OpenVinoRunner; import numpy as np;"
        "OpenVinoRunner(pathlib.Path(sys.argv[1]).read_bytes()).run(np.zeros((1, 1, 32, 32)))"
    )
    command = [sys.executable, "-c", script, bundle_folder / "detector.onnx"]
    assert subprocess.run(command).returncode == 0
