"""What was recorded beside the cameras: channels, force plates and marks."""

from dataclasses import dataclass, replace

import numpy as np

from rig.model.notes import Note
from triangulate import Floats


@dataclass(frozen=True)
class SignalChannel:
    label: str
    unit: str = ""
    description: str = ""
    """Whatever else the file says of it, such as its device or its type."""


@dataclass(frozen=True, eq=False)
class SignalStream:
    """Channels that were sampled together."""

    name: str
    time_s: Floats
    """(sample,), rising."""
    channels: tuple[SignalChannel, ...]
    values: Floats
    """(sample, channel), NaN in gaps."""


@dataclass(frozen=True, eq=False)
class Plate:
    """The load that one force plate measured. All its vectors are in one set of axes.

    As it is read, the load may be the person's on the plate or the plate's on the person, as makers disagree.
    """

    name: str
    time_s: Floats
    """(sample,), rising."""
    force_n: Floats
    """(sample, 3)"""
    moment_nm: Floats
    """(sample, 3), about the origin of the axes. NaN if nothing says where the force acts."""
    surface_m: Floats
    """(sample, 3): any point on the surface that is stood on. On stairs, it moves with the foot."""
    corners_m: Floats | None = None
    """(4, 3) in C3D's order, which is by the plate's own axes: +x +y, -x +y, -x -y, +x -y."""

    def samples(self, kept: slice) -> "Plate":
        series = {name: getattr(self, name)[kept] for name in ("time_s", "force_n", "moment_nm", "surface_m")}
        return replace(self, **series)

    def moved(self, new_from_old: Floats, translation_m: Floats) -> "Plate":
        """The same load in other axes."""
        force_n = self.force_n @ new_from_old.T
        return replace(
            self,
            force_n=force_n,
            moment_nm=self.moment_nm @ new_from_old.T + np.cross(translation_m, force_n),
            surface_m=self.surface_m @ new_from_old.T + translation_m,
            corners_m=None if self.corners_m is None else self.corners_m @ new_from_old.T + translation_m,
        )

    def laid_at(self, corners_m: Floats) -> "Plate":
        """In the axes of these corners, from the plate's own, which begin at the centre of its surface."""
        return replace(self.moved(plate_axes(corners_m), corners_m.mean(axis=0)), corners_m=corners_m)

    def centre_of_pressure_m(self, normal: Floats) -> Floats:
        """(sample, 3): the point of the surface about which the load only twists. NaN under no load."""
        about_surface_nm = self.moment_nm - np.cross(self.surface_m, self.force_n)
        load_n = self.force_n @ normal
        load_n = np.where(load_n == 0, np.nan, load_n)
        return np.asarray(self.surface_m + np.cross(normal, about_surface_nm) / load_n[:, None])


def plate_axes(corners_m: Floats) -> Floats:
    """(3, 3): a plate's own x, y and z, as columns. For most makers z points down."""
    x = corners_m[0] - corners_m[1] + corners_m[3] - corners_m[2]
    z = np.cross(x, corners_m[0] - corners_m[3] + corners_m[1] - corners_m[2])
    axes = np.column_stack([x, np.cross(z, x), z])
    return np.asarray(axes / np.linalg.norm(axes, axis=0))


@dataclass(frozen=True, order=True)
class Mark:
    time_s: float
    text: str


@dataclass(frozen=True, eq=False)
class SignalFile:
    """All that one file holds, on its own clock."""

    name: str
    streams: tuple[SignalStream, ...] = ()
    plates: tuple[Plate, ...] = ()
    marks: tuple[Mark, ...] = ()
    mass_kg: float | None = None
    """The subject's, where the file states it."""
    notes: tuple[Note, ...] = ()
