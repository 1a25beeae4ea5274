"""What a door decided about one attempt, and what it sees meanwhile."""

from dataclasses import dataclass
from typing import Literal

from edge_runtime.base.reasons import Reason
from edge_runtime.faces.detect import Face
from edge_runtime.faces.liveness import Cue
from edge_runtime.gallery.match import Match


@dataclass(frozen=True)
class Decision:
    decision: Literal["grant", "deny"]
    person: str | None  # a denial names someone only when they were recognised
    person_id: str | None
    reason: Reason
    frame: int
    score: float | None
    threshold: float | None
    liveness: Cue | None
    event: int  # its sequence number in the log
    camera: int = 0

    @property
    def granted(self) -> bool:
        return self.decision == "grant"


@dataclass(frozen=True)
class Sighting:
    """A face in the latest frame, for display."""

    face: Face
    verdict: Match | None
    prompt: str | None
