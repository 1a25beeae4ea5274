"""What a door decided about one attempt, and what it sees meanwhile."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

import numpy as np

from edge_runtime.access.prompts import Prompt
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.faces.detect import Face
from edge_runtime.faces.liveness import Cue
from edge_runtime.gallery.match import Match


class Proof(str, Enum):
    """What showed that a granted face was not a recording. Stored events hold these values."""

    SCREEN_BLIND = "screen_blind"
    LIGHT = "light"
    CHALLENGE = "challenge"
    PIN = "pin"
    CARD = "card"
    PANEL = "panel"  # an OSDP panel will ask for a second factor
    UNGUARDED = "unguarded"  # nothing did: the owner has turned the guard off

    def __str__(self) -> str:
        return str(self.value)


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
    proof: Proof | None = None  # of a grant

    @property
    def granted(self) -> bool:
        return self.decision == "grant"


@dataclass(frozen=True)
class Evidence:
    """What a decision was made on. It holds a face, so it is kept apart from the decision."""

    frame: Frame  # of the attempt's last look
    picture: Picture  # that frame as the encoder got it
    face: Face
    embedding: np.ndarray
    colour: bool
    second_factor: bool  # whether a card or a PIN that this door checked confirmed the face
    alone: bool  # whether no other face was in view during the attempt


@dataclass(frozen=True)
class Alarm:
    reason: Reason
    person_id: str | None
    event: int  # its sequence number in the log
    camera: int = 0


@dataclass(frozen=True)
class Sighting:
    """A face in the latest frame, for display."""

    face: Face
    verdict: Match | None
    prompt: Prompt | None
