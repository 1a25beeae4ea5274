"""Varies training faces, so that a network learns the face and not the camera or the studio."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

# On the -1..1 scale. Skin of every tone has more red than green, and a studio's wall is pale.
_SKIN_REDNESS = 0.06
_WALL_BRIGHTNESS = 0.1


def other_cameras(nir: Tensor) -> Tensor:
    """Random tones, shading, glare, softness and noise, so that it does not learn one camera."""
    side = nir.shape[-1]

    def each(low: float, high: float, cells: int = 1) -> Tensor:
        values = torch.empty(len(nir), 1, cells, cells, device=nir.device).uniform_(low, high)
        return F.interpolate(values, side, mode="bicubic") if cells > 1 else values

    tones = ((nir + 1) / 2).clamp_min(1e-3) ** each(-0.5, 0.6).exp() * each(0.6, 1.15)
    tones = tones * (each(-1, 1, cells=4) * each(0, 0.3)).exp()
    tones = tones + (each(0, 1, cells=16) - 1).clamp_min(0) * each(0, 6)  # bicubic overshoots
    soft = F.avg_pool2d(tones, 3, 1, 1, count_include_pad=False)
    tones = tones + each(-0.5, 1) * (soft - tones)
    # Noise comes at the sensor's own resolution, which is lower for a far face.
    sensor_px = int(side * torch.empty(()).uniform_(0.36, 1))
    tones = F.interpolate(tones, sensor_px, mode="bilinear", antialias=True)
    tones = tones + each(0, 1) ** 2 * 0.09 * torch.randn_like(tones)
    return 2 * F.interpolate(tones, side, mode="bilinear").clamp(0, 1) - 1


def other_spectra(vis: Tensor) -> Tensor:
    """Colour photos in grey, each by its own mix of the channels."""
    mix = torch.rand(len(vis), 3, 1, 1, device=vis.device) ** 3 + 1e-3
    return (vis * mix / mix.sum(1, keepdim=True)).sum(1, keepdim=True)


@dataclass(frozen=True)
class Scene:
    """A pair, remade so that its two sides differ in the head's colours and in nothing else."""

    nir: Tensor
    vis: Tensor  # the photo, before a grey backdrop
    target: Tensor  # what `nir` should be translated to


def matched_scenes(nir: Tensor, vis: Tensor, grey_photos: Tensor) -> Scene:
    """Where `grey_photos` is true, the photo itself, made grey, takes the NIR frame's place.

    Plain pairs teach two wrong things. Their night backdrop is dark and their studio wall is pale,
    so all that is bright is taken for skin and all that is dark is painted over. They also differ
    by a few pixels in pose, so that blur is the cheapest answer to a pixel loss.
    """
    head = _head_mask(vis)
    backdrop = _random_backdrop(vis)
    exact = grey_photos[:, None, None, None]
    # In NIR, dark hair and dark skin come out pale.
    gamma = torch.empty_like(exact, dtype=vis.dtype).uniform_(0.35, 0.8)
    paled = 2 * ((vis[:, :1] + 1) / 2).clamp_min(1e-3) ** gamma - 1
    nir = torch.where(exact, torch.lerp(backdrop, paled, head), nir)
    nir = torch.lerp(nir, other_cameras(nir), 0.6)

    recoloured = torch.lerp(nir.expand_as(vis), vis, head)
    # Brightness comes from the photo only in broad strokes, so that edges stay the frame's own.
    brightness = recoloured.mean(1, keepdim=True)
    in_frames_pose = recoloured - brightness + nir + _blurred(brightness - nir, 1 / 16)
    target = torch.where(exact, recoloured, in_frames_pose)
    return Scene(nir, torch.lerp(backdrop.expand_as(vis), vis, head), target)


def _head_mask(vis: Tensor) -> Tensor:
    """0 on a pale, colourless wall and 1 elsewhere. Before another backdrop it is all 1."""
    red, green = vis[:, :1], vis[:, 1:2]
    head = ((red - green > _SKIN_REDNESS) | (green < _WALL_BRIGHTNESS)).float()
    # Teeth and the whites of the eyes are pale too, but they have head on both sides.
    from_left = head.cummax(3).values
    from_right = head.flip(3).cummax(3).values.flip(3)
    return _blurred(from_left * from_right, 1 / 64)


def _random_backdrop(like: Tensor) -> Tensor:
    """Grey, of any brightness, with soft shading and some hard edges."""
    count, side = len(like), like.shape[-1]

    def noise(cells: int) -> Tensor:
        values = torch.rand(count, 1, cells, cells, device=like.device) * 2 - 1
        return F.interpolate(values, side, mode="bilinear")

    shapes = (noise(3) > 0) * noise(1) + (noise(7) > 0.3) * noise(1)
    return (0.75 * noise(1) + 0.25 * noise(4) + 0.4 * shapes).clamp(-1, 1)


def _blurred(images: Tensor, share_of_side: float) -> Tensor:
    width = int(images.shape[-1] * share_of_side) // 2 * 2 + 1
    for kernel in ((width, 1), (1, width)):
        padding = (kernel[0] // 2, kernel[1] // 2)
        images = F.avg_pool2d(images, kernel, 1, padding, count_include_pad=False)
    return images
