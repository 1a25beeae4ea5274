"""Gives stored photos their templates in another recogniser's space."""

import io
import logging

import numpy as np

from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.gallery.people import People

log = logging.getLogger(__name__)


def reembed(people: People, models: Models, person_id: str) -> None:
    """Templates of other spaces stay, so that going back costs nothing."""
    space = models.manifest.embedding_space
    for photo, jpeg in people.photos(person_id, lacking_space=space).items():
        picture = read_photo(io.BytesIO(jpeg))
        faces = models.detector.detect(picture, thorough=True)
        vector = models.embed(picture, faces[0], colour=True) if faces else np.array([np.nan])
        if np.isfinite(vector).all():
            people.add_template(person_id, photo, space, vector)
        else:
            log.warning("This bundle cannot embed a stored photo of %s.", person_id)
