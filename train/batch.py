"""What one training step takes: faces of the same people in both spectra."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Batch:
    nir: Tensor  # (n, 1, side, side) in -1..1
    vis: Tensor  # (n, 3, side, side): the same people, not pixel-aligned
    vis_embedding: Tensor  # of that photo
    person_embedding: Tensor  # the mean over all the person's photos


@dataclass(frozen=True)
class FrontalBatch(Batch):
    frontal: Tensor  # a frontal photo of the person
    frontal_field: Tensor  # the u, v and mask of their mean frontal face
    mesh_uv: Tensor  # (n, points, 2)
    nir_mesh_xy: Tensor  # where those points are in the two faces, in -1..1
    vis_mesh_xy: Tensor
