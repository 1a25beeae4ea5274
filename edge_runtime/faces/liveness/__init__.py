"""Positive evidence that a tracked face is not a print. See docs/security.md."""

from collections.abc import Collection
from typing import Literal

import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.liveness.blink import BlinkCue
from edge_runtime.faces.liveness.patch import Patch
from edge_runtime.faces.liveness.turn import TurnCue

Cue = Literal["turn", "blink"]
CUES: dict[Cue, type[TurnCue | BlinkCue]] = {"turn": TurnCue, "blink": BlinkCue}
FRAMES_NEEDED: dict[Cue, int] = {"turn": 3, "blink": 1}


class Liveness:
    """Watches one track."""

    def __init__(self, cues: Collection[Cue] = ("turn",)) -> None:
        self._cues = {name: CUES[name]() for name in cues}

    def watch(self, picture: Picture, landmarks_xy: np.ndarray, time_sec: float) -> Cue | None:
        """The cue that this frame shows, if any. It counts once `FRAMES_NEEDED` have shown it."""
        patch = Patch.of(picture, landmarks_xy, time_sec)
        seen = [name for name, cue in self._cues.items() if cue.watch(patch)]
        return seen[0] if seen else None
