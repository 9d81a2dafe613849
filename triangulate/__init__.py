"""Geometry on arrays: lenses, rigs, bundle adjustment, triangulation and uncertainty. No I/O."""

from triangulate.arrays import Bools, Floats, Ints
from triangulate.lens import Lens
from triangulate.rig import Camera, Rig

__all__ = ["Bools", "Camera", "Floats", "Ints", "Lens", "Rig"]
