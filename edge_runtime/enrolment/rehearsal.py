"""The faces that a preview has accepted so far, which the gallery does not hold yet."""

import numpy as np

from edge_runtime.base.reasons import Reason
from edge_runtime.enrolment.enrol import SAME_PHOTO, Enroller, Portrait
from edge_runtime.enrolment.portrait import Refused
from edge_runtime.enrolment.step import Step


class Rehearsal:
    """So that a preview refuses one face under two new names, as applying the roster would."""

    def __init__(self, most_photos: int, different_person: bool) -> None:
        self._most_photos = most_photos
        self._different_person = different_person
        self._vectors = np.empty((0, 0), np.float32)
        self._owners: list[Step] = []

    def check(self, step: Step, portrait: Portrait, enroller: Enroller) -> None:
        """Raises `Refused`."""
        if not self._owners:
            return
        scores = self._vectors[: len(self._owners)] @ portrait.template.vector
        best = int(scores.argmax())
        owner = self._owners[best]
        name = owner.entry.name
        if scores[best] >= SAME_PHOTO:
            raise Refused(Reason.DUPLICATE, f"{name} has this very photo")
        if step.person and owner.person and owner.person.id in step.person.look_alikes:
            return
        level = enroller.duplicate_level(portrait, more_photos=len(self._owners))
        if scores[best] >= level and not self._different_person:
            raise Refused(Reason.DUPLICATE, name, look_alike=name)

    def add(self, step: Step, portraits: list[Portrait]) -> None:
        for portrait in portraits:
            vector = portrait.template.vector
            if not self._owners:
                self._vectors = np.empty((self._most_photos, len(vector)), np.float32)
            self._vectors[len(self._owners)] = vector
            self._owners.append(step)
