"""Everything that runs at a door. The public API is `Site` and `NightgateError`."""

import ctypes
from typing import TYPE_CHECKING, Any

from edge_runtime.base.errors import NightgateError

if TYPE_CHECKING:
    from edge_runtime.site import Site

__all__ = ["NightgateError", "Site"]

# GStreamer brings libunwind. Unless GCC's unwinder is there first, OpenVINO binds to that one, and
# the first exception inside it kills the process.
ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)


def __getattr__(name: str) -> Any:
    # On first use, so that the runners import with numpy alone and `--help` stays quick.
    if name == "Site":
        from edge_runtime.site import Site

        return Site
    raise AttributeError(name)
