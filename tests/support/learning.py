"""A gallery of chosen vectors, and a door's learner fed with chosen embeddings."""

import numpy as np

from edge_runtime.access.decision import Decision, Evidence
from edge_runtime.base.reasons import Reason
from edge_runtime.capture.frame import Frame
from edge_runtime.gallery.person import Template

CONSENT = {"learning_consent_date": "2025-01-01"}
AXES = np.eye(128, dtype=np.float32)


def unit(vector):
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def like(axis, cosine, rest=127, **others):
    """A unit vector with this cosine to one axis. `others` gives more, as a1=0.3."""
    vector = cosine * AXES[axis] + sum(x * AXES[int(key[1:])] for key, x in others.items())
    return (vector + np.sqrt(1 - vector @ vector) * AXES[rest]).astype(np.float32)


def add_person(site, name, vector, consent=True):
    person_id = site.people.add(name)
    site.people.add_photo(person_id, b"photo", site.index.space, Template(vector, True))
    if consent:
        site.people.update(person_id, CONSENT)
    return site.people.get(person_id)


def observe(site, learner, seen, person, embedding, **changes):
    """A grant at night, alone, with a second factor, unless `changes` say otherwise."""
    picture, face = seen
    site.index.refresh()
    outcome = changes.pop("decision", "grant")
    decision = Decision(outcome, person.name, person.id, Reason.MATCHED, 0, 0.7, 0.5, None, 1)
    fields = {"colour": False, "second_factor": True, "alone": True} | changes
    evidence = Evidence(Frame(picture, 0, 0, False), picture, face, embedding, **fields)
    learner.observe(decision, evidence)
    learner.finish()
    site.index.refresh()
