"""A face in view of one camera, whether or not it has come to the door."""

from dataclasses import dataclass

from edge_runtime.access.identity import View
from edge_runtime.access.intent import Intent
from edge_runtime.access.prompts import Prompt
from edge_runtime.access.visit import Visit
from edge_runtime.gallery.match import Match


@dataclass
class TrackedFace:
    camera: int
    view: View  # the latest
    intent: Intent
    visit: Visit | None = None  # from the time that the face stands at the door

    @property
    def verdict(self) -> Match | None:
        return self.visit.verdict if self.visit else None

    @property
    def prompt(self) -> Prompt | None:
        if self.visit is None:
            return self.intent.prompt
        return None if self.verdict else self.visit.attempt.prompt

    def precedence(self) -> tuple[int, float]:
        """The door talks to the face that is furthest along, and of those to the largest."""
        return self._progress(), self.view.face.width_px

    def _progress(self) -> int:
        if self.visit is None:
            return 1 if self.intent.prompt else 0
        if self.verdict:
            return 0
        attempt = self.visit.attempt
        if attempt.challenge and not attempt.obstacle:
            return 4
        return 3 if attempt.candidates else 2
