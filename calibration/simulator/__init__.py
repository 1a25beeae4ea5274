"""NIR-like frames and clips from a colour portrait. The same seed gives the same pixels.

Whatever is measured with these is simulated night, not real NIR. See docs/simulator.md.
"""

from calibration.simulator.follower import Follower
from calibration.simulator.photographed import Photographed
from calibration.simulator.portrait import Portrait
from calibration.simulator.scenes import FPS, Print, head_clip, head_frame, print_clip
from calibration.simulator.screens import Screen, TiltedScreen
from calibration.simulator.visitor import Visitor

__all__ = [
    "FPS",
    "Follower",
    "Photographed",
    "Portrait",
    "Print",
    "Screen",
    "TiltedScreen",
    "Visitor",
    "head_clip",
    "head_frame",
    "print_clip",
]
