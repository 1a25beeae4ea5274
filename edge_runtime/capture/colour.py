"""Whether a frame shows that its camera sees visible light."""

import numpy as np

from edge_runtime.base.picture import Picture, thumbnail

_OFF_TINT = 8  # in chroma levels
_SHARE = 0.02


def shows_colour(picture: Picture) -> bool:
    """A night frame may be tinted, but its tint follows its brightness. Real colours do not."""
    if picture.chroma is None:
        return False
    chroma = np.column_stack([thumbnail(plane).ravel() for plane in picture.chroma]) * 1.0
    if (chroma == chroma[0]).all():  # as in most frames of a night
        return False
    tones = np.vander(picture.thumbnail.ravel() / 255, 3)
    off_tint = chroma - tones @ np.linalg.lstsq(tones, chroma, rcond=None)[0]
    return bool((np.linalg.norm(off_tint, axis=1) > _OFF_TINT).mean() > _SHARE)
