"""Says who is in a still picture. It opens no door."""

from dataclasses import dataclass

from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.faces.detect import Face
from edge_runtime.faces.quality import flaw, in_colour
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.recogniser import Recogniser


@dataclass(frozen=True)
class Identification:
    reason: Reason
    person: str | None = None  # set only when the reason is MATCHED
    score: float | None = None
    threshold: float | None = None
    box_xywh: tuple[int, ...] | None = None

    @classmethod
    def of(cls, face: Face, match: Match) -> "Identification":
        name = match.person.name if match.person and match.reason is Reason.MATCHED else None
        box = tuple(round(value) for value in face.box_xywh.tolist())
        return cls(match.reason, name, match.score, match.threshold, box)


def identify(recogniser: Recogniser, picture: Picture) -> list[Identification]:
    """One result for each face, largest first."""
    models = recogniser.models
    faces = models.detector.detect(picture, thorough=True)
    matches: dict[int, Match] = {}
    by_colour: dict[bool, list[int]] = {}
    for number, face in enumerate(faces):
        if reason := flaw(picture, face):
            matches[number] = Match(reason)
        else:
            by_colour.setdefault(in_colour(picture, face), []).append(number)
    # Faces for one encoder go together, since a GPU runs several at once.
    for colour, numbers in by_colour.items():
        landmarks = [faces[number].landmarks_xy for number in numbers]
        embeddings = models.encoder(colour).embed_each(picture, landmarks)
        for number, embedding in zip(numbers, embeddings, strict=True):
            matches[number] = recogniser.matcher.match(embedding, colour)
    return [Identification.of(face, matches[number]) for number, face in enumerate(faces)]
