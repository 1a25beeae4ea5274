"""Positive evidence that a tracked face is not a print. See docs/security.md."""

from collections.abc import Sequence
from typing import Literal

from edge_runtime.faces.liveness.blink import BlinkCue
from edge_runtime.faces.liveness.patch import Patch
from edge_runtime.faces.liveness.turn import TurnCue

Cue = Literal["turn", "blink"]
CUES: dict[Cue, type[TurnCue | BlinkCue]] = {"turn": TurnCue, "blink": BlinkCue}
POINTS_NEEDED: dict[Cue, int] = {"turn": 3, "blink": 1}


class Liveness:
    """Watches one track."""

    def __init__(self, cues: Sequence[Cue] = ("turn",)) -> None:
        self._cues = {name: CUES[name]() for name in cues}

    def watch(self, patch: Patch) -> dict[Cue, int]:
        """The points that this frame gives each cue. A cue counts once it has `POINTS_NEEDED`."""
        return {name: int(cue.watch(patch)) for name, cue in self._cues.items()}
