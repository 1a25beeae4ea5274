import ctypes
import fcntl
import struct
from contextlib import closing
from pathlib import Path

import pytest

from edge_runtime.hardware.exposure import Exposure, exposure_range
from edge_runtime.hardware.light_plan import TARGET_LEVEL

AUTO, UVC, TEGRA = 0x9A0901, 0x9A0902, 0x9A200A


@pytest.mark.parametrize(("control", "per_100us"), [(UVC, 1), (TEGRA, 100)])
def test_exposure_follows_the_face_and_is_handed_back(monkeypatch, control, per_100us):
    values = {control: 250 * per_100us} | ({AUTO: 3} if control == UVC else {})

    def driver(_, request, argument):
        assert len(argument) == request >> 16 & 0x3FFF  # the size that the kernel expects
        if request & 0xFF == 103:
            if struct.unpack_from("I", argument)[0] != control:
                raise OSError(22, "Invalid argument")
            limits = (each * per_100us for each in (3, 2047, 1, 250))
            return argument[:40] + struct.pack("4q", *limits) + argument[72:]
        entry = ctypes.string_at(struct.unpack_from("Q", argument, 24)[0], 20)
        key, value = struct.unpack("<I8xq", entry)
        if key not in values or (key == UVC and values[AUTO] != 1):
            raise OSError(22, "Invalid argument")
        values[key] = value
        return argument

    monkeypatch.setattr(fcntl, "ioctl", driver)
    assert exposure_range(Path("/dev/null")) == (3, 2047)
    with closing(Exposure(Path("/dev/null"))) as exposure:
        for _ in range(80):
            exposure.update(min(TARGET_LEVEL * (values[control] / per_100us / 40) ** 0.45, 255))
        assert 30 <= values[control] / per_100us <= 50
        for _ in range(80):
            exposure.update(5)
        assert values[control] == 330 * per_100us
    assert values.get(AUTO, 3) == 3
