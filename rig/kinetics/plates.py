"""A plate's zero, the spans in which it bears weight, and the places where it may lie."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rig.kinetics.body import UP
from rig.model.motion import smallest_turn
from rig.model.signals import Plate, plate_axes
from rig.signal.sampling import lost_after, rate_of, runs
from rig.signal.smoothing import smooth
from triangulate import Floats

CONTACT_N = 20.0
"""The threshold that most gait labs use."""
RUNNING_CONTACT_N = 50.0
"""The same for running, whose treadmills are noisier."""
_LEAST_PEAK_N = 80.0
"""A lighter load is a knock or a cable. A toddler weighs more."""
_BRIEFEST_CONTACT_S = 0.07
"""A sprinter's contact lasts 0.08 s."""
_LONGEST_STEP_S = 1.5
"""Loads that are briefer than this are steps, between which a plate is empty and not merely unweighted."""
_NOISE_CUTOFF_HZ = 50.0
"""A plate whose noise nears the threshold is smoothed at this, as is usual for a treadmill."""
_PARALLEL = 0.9
"""Two verticals are the same if the cosine between them is over this, which is 26°."""


@dataclass(frozen=True, eq=False)
class Load:
    """A zeroed plate, whose force is the one on the person."""

    plate: Plate
    up: Floats
    """The normal of its surface, on the side that is stood on."""
    placed: bool = False
    """Its axes are the body's. Otherwise only the size of its load means anything."""

    @cached_property
    def normal_n(self) -> Floats:
        return np.asarray(self.plate.force_n @ self.up)

    @cached_property
    def pressure_m(self) -> Floats:
        """(sample, 3): the centre of pressure."""
        return self.plate.centre_of_pressure_m(self.up)

    @cached_property
    def steady_n(self) -> Floats:
        """The normal force, smoothed if it is too noisy for a threshold."""
        if (self.normal_n < -CONTACT_N / 2).mean() > 0.01:
            return smooth(self.normal_n, rate_of(self.plate.time_s), _NOISE_CUTOFF_HZ)
        return self.normal_n

    @cached_property
    def spans(self) -> list[tuple[int, int, bool, bool]]:
        """Each contact's first and past-the-last sample, and whether the plate is empty before and after."""
        time_s, load_n = self.plate.time_s, self.steady_n
        load_n = np.where(np.append(lost_after(time_s)[:-1], False), np.nan, load_n)
        empty = np.pad(load_n <= CONTACT_N, 1)
        return [
            (start, stop, bool(empty[start]), bool(empty[stop + 1]))
            for start, stop in runs(load_n > CONTACT_N).tolist()
            if time_s[stop - 1] - time_s[start] >= _BRIEFEST_CONTACT_S
            and load_n[start:stop].max() > _LEAST_PEAK_N
        ]

    def turned(self, plate: Plate, new_from_old: Floats) -> "Load":
        """As `plate`, which is this one's in the body's axes. There it shows which side is the top."""
        up = new_from_old @ self.up
        if up @ UP < 0:
            plate, up = replace(plate, force_n=-plate.force_n, moment_nm=-plate.moment_nm), -up
        # A surface whose corners are unknown is taken to be level.
        up = UP if plate.corners_m is None else up
        return Load(plate, up, placed=bool(np.isfinite(plate.moment_nm).any()))


def zeroed(plate: Plate) -> Load:
    """Without what the empty plate reads. `up` is the way in which its force points, whichever that is."""
    known = np.isfinite(plate.force_n).all(axis=1)
    force_n = plate.force_n[known] if known.any() else np.zeros((1, 3))
    normal = nearest_axis(abs(force_n).max(axis=0))
    normal = normal if plate.corners_m is None else plate_axes(plate.corners_m)[:, 2]
    along_n = force_n @ normal
    up = normal * np.copysign(1, along_n[abs(along_n).argmax()])
    load_n = plate.force_n @ up
    resting = load_n < np.percentile(force_n @ up, 2) + 2 * CONTACT_N
    if not resting.any():
        return Load(plate, up)
    rest_n = np.median(load_n[resting])
    lengths_s = np.diff(runs(load_n > rest_n + _LEAST_PEAK_N)) / rate_of(plate.time_s)
    # Somebody may stand on it throughout, or sit with their feet on it. Then it is never empty.
    stepped_on = resting.mean() > 0.25 and lengths_s.size > 0 and lengths_s.max() < _LONGEST_STEP_S
    unweighted = np.median(abs(load_n[resting] - rest_n)) > CONTACT_N / 4 or rest_n > 2 * _LEAST_PEAK_N
    if rest_n > CONTACT_N and (unweighted or not stepped_on):
        return Load(plate, up)
    # A zero is steady. So the light loads of a seated person's feet, which vary, don't count towards it.
    resting &= load_n <= max(rest_n, 0) + CONTACT_N / 2
    force_n, moment_nm = (s - np.median(s[resting], axis=0) for s in (plate.force_n, plate.moment_nm))
    return Load(replace(plate, force_n=force_n, moment_nm=moment_nm), up)


def placements(
    loads: Sequence[Load], level_from_world: Floats, kept_corners_m: Mapping[str, Floats]
) -> Iterator[tuple[Load, ...]]:
    """Each way in which one clock's plates may lie in the body's axes. The feet then tell which is right.

    `kept_corners_m` are the calibration's, by the plates' names.
    """
    if not any(np.isfinite(load.plate.moment_nm).any() for load in loads):
        return
    if any(load.plate.name in kept_corners_m for load in loads):
        kept = {name: corners_m @ level_from_world.T for name, corners_m in kept_corners_m.items()}
        yield tuple(_at_kept_place(load, loads, kept) for load in loads)
    file_up = vertical_of(loads)
    turns = [level_from_world]
    if abs(level_from_world @ file_up @ UP) < _PARALLEL:
        # The same origin with another axis up, as in OpenSim's files. Exporters differ by quarter turns.
        quarter, stood_up = (
            np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]),
            smallest_turn(nearest_axis(file_up), UP),
        )
        turns = [np.linalg.matrix_power(quarter, count) @ stood_up for count in range(4)]
    for turn in turns:
        yield tuple(load.turned(load.plate.moved(turn, np.zeros(3)), turn) for load in loads)


def vertical_of(loads: Sequence[Load]) -> Floats:
    """The direction in their file along which the plates are loaded, on the whole. It may point down."""
    force_n = max((np.nansum(load.plate.force_n, axis=0) for load in loads), key=np.linalg.norm)
    return np.asarray(force_n / np.linalg.norm(force_n)) if force_n.any() else UP


def nearest_axis(direction: Floats) -> Floats:
    return np.asarray(np.eye(3)[abs(direction).argmax()])


def _at_kept_place(load: Load, loads: Sequence[Load], kept_m: Mapping[str, Floats]) -> Load:
    """A file that has corners is moved whole, so that one plate's place does for all its plates."""
    plate = load.plate
    if plate.corners_m is None:
        if plate.name not in kept_m:
            return load
        return load.turned(plate.laid_at(kept_m[plate.name]), plate_axes(kept_m[plate.name]))
    for anchor in (each.plate for each in (load, *loads)):
        if anchor.name in kept_m and anchor.corners_m is not None:
            turn = plate_axes(kept_m[anchor.name]) @ plate_axes(anchor.corners_m).T
            shift_m = kept_m[anchor.name].mean(axis=0) - turn @ anchor.corners_m.mean(axis=0)
            return load.turned(plate.moved(turn, shift_m), turn)
    return load
