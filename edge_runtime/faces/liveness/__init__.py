"""Positive evidence that a tracked face is not a print. See docs/security.md."""

from collections.abc import Collection
from typing import Literal, get_args

import numpy as np

from edge_runtime.faces.liveness.blink import is_blink
from edge_runtime.faces.liveness.change import Changes
from edge_runtime.faces.liveness.patch import Patch
from edge_runtime.faces.liveness.speech import SpeechCue
from edge_runtime.faces.liveness.turn import TurnCue
from edge_runtime.picture import Picture

Cue = Literal["turn", "blink", "speech"]


class Liveness:
    """Watches one track."""

    def __init__(self, cues: Collection[Cue] = get_args(Cue)) -> None:
        self._cues = cues
        self._turn, self._changes, self._speech = TurnCue(), Changes(), SpeechCue()

    def watch(self, picture: Picture, landmarks_xy: np.ndarray, time_sec: float) -> Cue | None:
        """The cue that this frame completes, if any."""
        patch = Patch.of(picture, landmarks_xy, time_sec)
        if "turn" in self._cues and self._turn.watch(patch):
            return "turn"
        change = self._changes.add(patch)
        if change and "blink" in self._cues and is_blink(change):
            return "blink"
        if change and "speech" in self._cues and self._speech.watch(change):
            return "speech"
        return None
