"""How a face looks at about 850 nm, guessed from how it looks in colour."""

import cv2
import numpy as np

from calibration.simulator.portrait import ORIGIN_XY, PX_PER_MM, Portrait, blob, blurred


def infrared_tones(portrait: Portrait, rng: np.random.Generator) -> np.ndarray:
    """Display-scale brightness over the canvas, with cheek skin at 1."""
    red_share = rng.uniform(0.8, 1.0)
    mix = np.array([[red_share, 0.8 * (1 - red_share), 0.2 * (1 - red_share)]], np.float32)
    tones: np.ndarray = cv2.transform(portrait.rgb.astype(np.float32), mix)
    eyes = portrait.landmarks_mm[:2]

    # Melanin absorbs little NIR: all skin is about as bright, and hair and brows come out pale.
    cheeks = sum(blob(eye + np.array([0, 30]), 9, 8) for eye in eyes)
    tones /= max(float(np.average(tones, weights=cheeks)), 1)
    pupils = [_darkest_near(tones, eye) for eye in eyes]
    tones = np.minimum(tones, 1 + 0.35 * (tones - 1))
    tones = (np.maximum(tones, 0) * 0.97 + 0.03) ** np.float32(rng.uniform(0.45, 0.75))

    # NIR scatters under the skin, which wipes out pores and freckles but not edges.
    tones = cv2.bilateralFilter(tones, 7, rng.uniform(0.02, 0.07), 2.5)

    # The LED is beside the lens, so the eye sockets are not in shadow as they are by day.
    sockets = sum(blob(pupil - (0, 6), 18, 12) for pupil in pupils)
    tones += sockets * rng.uniform(0.15, 0.45) * np.maximum(1 - tones, 0)

    # Irises reflect more and the whites less, so the eye loses most of its contrast.
    eye_area = np.minimum(1.3 * sum(blob(pupil, 9, 3) for pupil in pupils), 1)
    tones += eye_area * rng.uniform(0.35, 0.7) * (rng.uniform(0.75, 0.9) - tones)

    # An LED beside the lens lights the retina when the pupil is wide, and always glints.
    pupil_tone = rng.uniform(1.0, 1.4) if rng.random() < 0.5 else rng.uniform(0.35, 0.6)
    pupil_mm = rng.uniform(1.3, 2.1)
    for pupil in pupils:
        tones += np.minimum(1.4 * blob(pupil, pupil_mm, pupil_mm), 1) * (pupil_tone - tones)
        tones += 0.6 * blob(pupil, 0.6, 0.6)
    return tones


def _darkest_near(tones: np.ndarray, eye_mm: np.ndarray) -> np.ndarray:
    """The pupil. A detector's eye landmark is a few millimetres off it."""
    darkness = (2 - blurred(tones, 2.5)) * blob(eye_mm, 14, 9)
    return (np.array(cv2.minMaxLoc(darkness)[3]) - ORIGIN_XY) / PX_PER_MM
