"""Entries of one look each, for the tests and benchmarks of learning."""

from edge_runtime import Site
from edge_runtime.access.attempt import TRIES
from edge_runtime.access.decision import Decision, Evidence
from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.door.learner import Learner
from edge_runtime.faces.detect import Face


def enter(
    site: Site,
    learner: Learner,
    picture: Picture,
    face: Face,
    card: str | None = None,
    force: bool = False,
    alone: bool = True,
) -> bool:
    """Whether it was a grant. `card` is its owner's name; `force` grants them whoever it shows."""
    embedding = site.models.embed(picture, face, colour=False)
    holder = site.people.find(card) if card else None
    if holder:
        match = site.matcher.verify(embedding, False, holder.id, TRIES)
    else:
        match = site.matcher.match(embedding, False, TRIES)
    person = holder if force else match.person
    decision = Decision(
        decision="grant" if person else "deny",
        person=person.name if person else None,
        person_id=person.id if person else None,
        reason=Reason.MATCHED if person else match.reason,
        frame=0,
        score=match.score,
        threshold=match.threshold,
        liveness=None,
        event=0,
    )
    frame = Frame(picture, 0, 0, replay=False)
    learner.observe(decision, Evidence(frame, picture, face, embedding, False, bool(card), alone))
    learner.finish()
    return decision.granted
