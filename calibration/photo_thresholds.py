"""Fits strangers' scores with nothing but a site's enrolled photos, and their simulated nights."""

import io
import zlib
from dataclasses import dataclass, replace

import numpy as np

from calibration.frames import spread
from calibration.progress import progress
from calibration.simulator import Portrait, head_frame
from calibration.thresholds import FROM_FRAMES, Fit, fit
from edge_runtime import Site
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.quality import in_colour
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.threshold import Spectra

MIN_PEOPLE = 20
_MAX_PEOPLE = 300
_NIGHTS = 4
_NIGHT_WH = (384, 384)
# Every pair shares its people with many others, so pairs are far from independent trials.
_TRIALS_A_PERSON = 4


@dataclass(frozen=True)
class _Embeddings:
    photo: np.ndarray  # (width,)
    nights: np.ndarray  # (nights, width), by the night encoder
    grey_photo: np.ndarray  # (width,): one of the nights, as if it had been enrolled


def require_enough(people: int) -> None:
    if people < MIN_PEOPLE:
        raise NightgateError(
            f"A threshold takes colour photos of {MIN_PEOPLE} people, and this site has "
            f"{people}. Enrol {MIN_PEOPLE - people} more."
        )


def fit_to_photos(site: Site) -> list[Fit]:
    # A known look-alike is no stranger. The door tells them apart by other means.
    people = [each for each in site.people.all() if each.photos and not each.look_alikes]
    found = []
    for person in progress(spread(people, _MAX_PEOPLE), "Simulating nights"):
        if embeddings := _embed(site, person):
            found.append(embeddings)
    require_enough(len(found))

    photos = np.stack([each.photo for each in found])
    grey_photos = np.stack([each.grey_photo for each in found])
    nights = np.concatenate([each.nights for each in found])
    night_owners = np.repeat(np.arange(len(found)), [len(each.nights) for each in found])
    strangers = night_owners[:, None] != np.arange(len(found))
    scores: dict[Spectra, np.ndarray] = {
        "night": (nights @ photos.T)[strangers],
        "day": (photos @ photos.T)[np.triu_indices(len(found), 1)],
        "mono": (nights @ grey_photos.T)[strangers],
    }
    pairs = len(found) * (len(found) - 1) // 2
    fits = []
    for spectra, of_strangers in scores.items():
        # Simulated nights never lower a threshold that real frames have set.
        in_force = getattr(site.matcher.impostors, spectra)
        from_frames = in_force and in_force.measured_on.startswith(FROM_FRAMES)
        known = in_force if from_frames else getattr(site.models.manifest.impostors, spectra)
        fitted = fit(
            spectra,
            of_strangers,
            pairs,
            np.empty(0),  # a night that was made from the enrolled photo is no true trial
            known,
            len(site.index),
            site.config.access.fpir,
            trials=_TRIALS_A_PERSON * len(found),
        )
        source = f"{len(found)} enrolled photos, and their simulated nights"
        assert fitted.impostors
        if from_frames:
            source = f"{in_force.measured_on.partition(';')[0]}; {source}"
        impostors = fitted.impostors.model_copy(update={"measured_on": source})
        notes = [f"The fit is cautious, and comes from {source}."]
        fits.append(replace(fitted, impostors=impostors, notes=notes))
    return fits


def _embed(site: Site, person: Person) -> _Embeddings | None:
    models = site.models
    for jpeg in site.people.photos(person.id).values():
        picture = read_photo(io.BytesIO(jpeg))
        faces = models.detector.detect(picture, thorough=True)
        if faces and in_colour(picture, faces[0]):
            portrait = Portrait.from_picture(picture, faces[0].landmarks_xy)
            photo = models.embed(picture, faces[0], colour=True)
            return _with_nights(models, photo, portrait, zlib.crc32(jpeg))
    return None


def _with_nights(
    models: Models, photo: np.ndarray, portrait: Portrait, seed: int
) -> _Embeddings | None:
    nights = []
    grey_photo = None
    for number in range(_NIGHTS):
        picture = Picture(head_frame(portrait, seed + number, _NIGHT_WH))
        for face in models.detector.detect(picture)[:1]:
            nights.append(models.embed(picture, face, colour=False))
            if grey_photo is None:
                grey_photo = models.embed(picture, face, colour=True)
    return None if grey_photo is None else _Embeddings(photo, np.stack(nights), grey_photo)
