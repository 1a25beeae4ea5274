"""Runs on the virtual board, as root: a door on the kernel's vivid camera and on uinput keys.

It is one process, since each start of Python takes an emulated CPU half a minute.
"""

import json
import os
import select
import struct
import sys
import time
import traceback
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
from evdev import InputDevice, UInput, ecodes

from edge_runtime import Site
from edge_runtime.base.control import ask
from edge_runtime.capture.gst import gi_module
from edge_runtime.capture.v4l2 import ioctl, opened
from edge_runtime.door.cameras import live_frames, sources_of
from edge_runtime.door.inputs import Inputs
from edge_runtime.door.live import LiveDoor
from edge_runtime.hardware import exposure
from edge_runtime.settings.file import read_config

FORMATS = ("GREY", "Y10", "Y12", "Y16", "Y16-BE", "YUYV")
CAMERA = Path("/dev/video0")
DRIVER = Path("/sys/bus/platform/drivers/vivid")
PATIENCE_SEC = 180
# vivid's own controls, and V4L2's requests to set one and to read one of 64 bits.
TEST_PATTERN, GREY_RAMP, TEXT_MODE, NO_TEXT = 0x00F0F000, 20, 0x00F0F001, 2
INTEGER_64 = 0x0098F903
S_CTRL, G_EXT_CTRLS = 0xC008561C, 0xC0205647


def show_ramp():
    with opened(CAMERA) as descriptor:
        for control, value in ((TEST_PATTERN, GREY_RAMP), (TEXT_MODE, NO_TEXT)):
            ioctl(descriptor, S_CTRL, struct.pack("Ii", control, value))


@contextmanager
def door(site, pixel_format, more=""):
    """Yields a function that runs the door until a condition on the newest frame holds."""
    settings = f'[camera]\nwidth = 320\nfps = 5\npixel_format = "{pixel_format}"\n{more}'
    (site.folder / "site.toml").write_text(settings)
    site.store.config = read_config(site.folder / "site.toml")
    sources = sources_of(site.store)
    with ExitStack() as stack:
        live = LiveDoor(site.store, site.recogniser, sources, False, stack)
        frames = stack.enter_context(closing(live_frames(site.store, sources)))

        def run_until(condition):
            deadline = time.monotonic() + PATIENCE_SEC
            for frame in frames:
                assert not list(live.step(frame))
                if condition(frame):
                    return frame
                assert time.monotonic() < deadline, ask(site.folder, "health")
            raise AssertionError("The frames ended.")

        yield run_until


def is_offline(site):
    return "offline" in ask(site.folder, "health")["faults"]


def holds_camera():
    held = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    return str(CAMERA) in " ".join([*held, Path("/proc/self/maps").read_text()])


def watch(site, pixel_format):
    show_ramp()
    with door(site, pixel_format) as run_until:
        picture = run_until(lambda frame: frame and not is_offline(site)).picture
        (DRIVER / "unbind").write_text("vivid.0")
        try:
            # A camera that is still held would come back under another number.
            run_until(lambda _: is_offline(site) and not holds_camera())
        finally:
            (DRIVER / "bind").write_text("vivid.0")
        run_until(lambda frame: frame and not is_offline(site))
    assert not holds_camera()
    levels = np.unique(picture.grey[len(picture.grey) // 2]).tolist()
    return {"levels": levels, "shape": picture.shape, "colour": picture.chroma is not None}


def default_mode(site):
    (site.folder / "site.toml").write_text("")
    site.store.config = read_config(site.folder / "site.toml")
    source = site.source()
    with closing(site.frames(source)) as frames:
        return {"mode": str(source.mode()), "shape": next(filter(None, frames)).picture.shape}


def wide_control(_site):
    """vivid has no exposure, so a 64-bit control of its own stands in for a Jetson's."""
    exposure.CONTROLS = exposure.CONTROLS[0], exposure.Control(INTEGER_64, unit_us=1)
    with closing(exposure.Exposure(CAMERA)) as control:
        for _ in range(200):
            control.update(5)
    entry = np.frombuffer(struct.pack("<I8xq", INTEGER_64, 0), np.uint8).copy()
    with opened(CAMERA) as descriptor:
        ioctl(descriptor, G_EXT_CTRLS, struct.pack("II16xQ", 0, 1, entry.ctypes.data))
    return struct.unpack("<I8xq", entry)[1]


def keys(site):
    pins = []
    Inputs.enter_pin = lambda _, pin: pins.append(pin)
    with UInput(name="keypad") as keypad, UInput(name="reader") as reader:
        paths = keypad.device.path, reader.device.path
        settings = '[reader]\nusb_keypad = "{}"\nusb_reader = "{}"'.format(*paths)
        with door(site, "GREY", settings) as run_until:
            run_until(lambda _: all(map(is_grabbed, paths)))
            type_keys(keypad, "KP4 KP7 KP1 KP1 KP0 KP9 KPENTER")
            type_keys(reader, "0 0 1 2 3 4 5 6 7 8 ENTER")
            run_until(lambda _: pins and ask(site.folder, "last_card")["card"])
            leaked = select.select([keypad.device, reader.device], [], [], 0)[0]
            card = ask(site.folder, "last_card")["card"]
    return {"pins": pins, "card": card, "leaked": len(leaked)}


def is_grabbed(path):
    with closing(InputDevice(path)) as device:
        try:
            device.grab()
        except OSError:
            return True
    return False


def type_keys(device, names):
    for name in names.split():
        for pressed in (1, 0):
            device.write(ecodes.EV_KEY, ecodes.ecodes[f"KEY_{name}"], pressed)
            device.syn()


def main(bundle):
    trials = {name: lambda site, name=name: watch(site, name) for name in FORMATS}
    trials |= {each.__name__: each for each in (default_mode, wide_control, keys)}
    results = {}
    gi_module()  # its first start scans every plug-in, which no trial should wait for
    with Site.create(f"/tmp/site-{os.getpid()}", bundle=bundle, backend="openvino") as site:
        for name, trial in trials.items():
            try:
                results[name] = {"result": trial(site)}
            except Exception:
                results[name] = {"error": traceback.format_exc()}
    for device in CAMERA.parent.glob("video*"):
        device.chmod(0o666)  # as udev would, for the unprivileged door of the other tests
    print(json.dumps(results))


if __name__ == "__main__":
    main(sys.argv[1])
