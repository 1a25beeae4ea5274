"""A real RTSP server on loopback, in its own process so that a test can kill it."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_RAW = "videoconvert ! video/x-raw,format=I420"
_CODECS = {
    "h264": f"{_RAW} ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10 "
    "bitrate=6000 ! rtph264pay",
    "h265": f"{_RAW} ! x265enc tune=zerolatency speed-preset=ultrafast key-int-max=10 "
    "log-level=0 bitrate=6000 ! rtph265pay",
    "mp4": "qtdemux ! h264parse ! rtph264pay",  # encoded already, so it costs next to nothing
}
PATTERN = "videotestsrc is-live=true ! video/x-raw,width=160,height=120,framerate=25/1"


@contextmanager
def rtsp_server(
    feed: str = PATTERN,
    codec: str = "h264",
    port: int = 0,
    password: str = "",
    certificate: str = "",
) -> Iterator[tuple["subprocess.Popen[str]", int]]:
    """Yields the process and its port. The stream is at /door, for the user admin.

    With `certificate`, a PEM file that has the key too, and a password, it serves rtsps.
    """
    launch = f"( {feed} ! {_CODECS[codec]} name=pay0 pt=96 config-interval=-1 )"
    command = [sys.executable, __file__, launch, str(port), password, certificate]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process, int(process.stdout.readline())
        finally:
            process.kill()


def _serve(launch: str, port: str, password: str, certificate: str) -> None:
    import gi

    gi.require_version("Gst", "1.0")
    gi.require_version("GstRtspServer", "1.0")
    from gi.repository import Gio, GLib, Gst, GstRtspServer

    Gst.init([])
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(launch)
    if password:
        role = "user, media.factory.access=true, media.factory.construct=true"
        factory.add_role_from_structure(Gst.Structure.new_from_string(role))
        token = GstRtspServer.RTSPToken()
        token.set_string("media.factory.role", "user")
        auth = GstRtspServer.RTSPAuth()
        auth.add_basic(GstRtspServer.RTSPAuth.make_basic("admin", password), token)
        server.set_auth(auth)
    if certificate:
        server.get_auth().set_tls_certificate(Gio.TlsCertificate.new_from_file(certificate))
    server.get_mount_points().add_factory("/door", factory)
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
