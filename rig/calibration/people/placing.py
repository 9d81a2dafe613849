"""The cameras' places and clocks by incremental structure from motion: a pair first, then one at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from math import prod

import cv2
import numpy as np

from rig.calibration.people.correspondence import FEWEST_JOINTS, Correspondence, Sightings, correspond
from rig.calibration.people.crowd import FEWEST_BODIES, MOST_BODIES, Crowd, adjusted, clock, gather, support
from rig.errors import RigError
from rig.model.motion import Keypoints
from rig.pose.linking import Bodies, rows_in
from rig.sync.instants import SAMPLE_SIZE
from rig.sync.search import WINDOW_S
from triangulate import Bools, Camera, Floats, Ints, Lens, Rig
from triangulate.parameters import LAG, LENS, POSE, SHIFT, lens_from_terms
from triangulate.point_scene import UNKNOWNS, USUAL_FOCAL

# The first pair is chosen among this many cameras, those that see the most. It bounds a large rig's work.
_CAMERAS_FOR_A_PAIR = 5
# Only this many people of a picture are paired, the largest. RANSAC's draws grow with the square of it.
_MOST_PEOPLE = 8


@dataclass(frozen=True, eq=False)
class PeopleFootage:
    """All that a calibration needs of a recording of people."""

    keypoints: Mapping[str, Keypoints]
    lenses: Mapping[str, Lens]
    """The lenses that are known. The other cameras' keypoints must tell their pictures' size."""
    offsets_s: Mapping[str, float]
    """How much later each camera started, where that is known."""
    _paired: dict[tuple[str, str], tuple[Correspondence | None, float]] = field(default_factory=dict)

    @cached_property
    def time_s(self) -> Floats:
        return clock(list(self.keypoints.values()))

    def ticks(self, excerpt: bool) -> Ints:
        """All ticks; or an `excerpt` of a long recording, in evenly spread windows, that fills one fit."""
        every = max(1, len(self.time_s) // MOST_BODIES) if excerpt else 1
        return np.flatnonzero(self.time_s // WINDOW_S % every == 0)

    def lens(self, name: str) -> Lens:
        if name in self.lenses:
            return self.lenses[name]
        width, height = size = self.keypoints[name].size or (0, 0)
        terms = [USUAL_FOCAL * max(size), 0, (width - 1) / 2, (height - 1) / 2, 0, 0, 0, 0, 0]
        return lens_from_terms(np.array(terms), size, fisheye=False)

    @cached_property
    def sightings(self) -> dict[str, Sightings]:
        return {name: _sightings(view, self.lens(name), self.time_s) for name, view in self.keypoints.items()}

    def paired(self, first: str, second: str) -> tuple[Correspondence | None, float]:
        """The correspondence between two cameras' pictures, and how much later the second started."""
        if (first, second) not in self._paired:
            self._paired[first, second] = in_time(self.sightings[first], second, first, 0.0, self)
        return self._paired[first, second]

    def link(self, name: str, others: Iterable[str]) -> float:
        """The best support for this camera with any of those, among the pairs that have been tried."""
        pairs = [pair for other in others for pair in ((name, other), (other, name)) if pair in self._paired]
        return max((found.support for pair in pairs if (found := self._paired[pair][0])), default=0.0)

    def later_s(self, first: str, second: str) -> float:
        tried = (second, first) in self._paired
        return -self.paired(second, first)[1] if tried else self.paired(first, second)[1]


@dataclass(frozen=True, eq=False)
class Placed:
    rig: Rig
    offsets_s: Floats

    def crowd(self, source: PeopleFootage, excerpt: bool = False) -> Crowd:
        keypoints = [source.keypoints[name] for name in self.rig.names]
        return gather(self.rig, keypoints, self.offsets_s, source.time_s, source.ticks(excerpt))

    def in_order(self, names: Sequence[str]) -> "Placed":
        offsets_s = self.offsets_s[[self.rig.names.index(name) for name in names]]
        return Placed(self.rig.select(names), offsets_s - offsets_s[0])

    def refined(self, crowd: Crowd, free: Bools, earlier_m: Floats | None = None) -> "Placed":
        scene = adjusted(self.rig, crowd, free, earlier_m)
        return Placed(scene.rig, self.offsets_s + scene.lag_s)


def unknowns(rig: Rig, source: PeopleFootage, roughly: bool = False) -> Bools:
    """(camera, unknown). The first camera is the world and the clock, and one shift holds the scale."""
    free = np.zeros((len(rig), UNKNOWNS), bool)
    free[1:, POSE] = free[1:, LAG] = True
    first = np.array([camera.rotation @ (rig.positions_m[0] - camera.position_m) for camera in rig])
    free[:, SHIFT][np.unravel_index(np.abs(first).argmax(), first.shape)] = False
    # The focal length; then the centre and the first radial term, as far as the people show them.
    terms = LENS.start + np.array([0] if roughly else [0, 2, 3, 4])
    free[np.ix_([name not in source.lenses for name in rig.names], terms)] = True
    return free


def place_cameras(source: PeopleFootage) -> Placed:
    """The cameras in the order of the keypoints, at any scale, from the best of two to four first pairs."""
    names, best, most = list(source.keypoints), None, -1.0
    for attempt, pair in zip(range(4), _pairs(source), strict=False):
        # An excerpt may miss a camera that seldom sees anyone, so the later attempts read everything.
        placed = _grown(pair, source, excerpt := attempt < 2)
        found, agreed = support(placed.rig, placed.crowd(source, excerpt))
        if found > most:
            best, most, sound = placed, found, len(placed.rig) == len(names) and agreed
        if attempt and sound:
            break
    if best is None or len(best.rig) < len(names):
        raise RigError("cameras_unplaced", cameras=[c for c in names if not best or c not in best.rig.names])
    return best.in_order(names)


def lens_support(source: PeopleFootage) -> float:
    """How well the lenses can explain the people, to choose between readings of a picture's size."""
    try:
        placed = place_cameras(source)
    except RigError:
        return 0.0
    return prod(support(placed.rig, placed.crowd(source)))


def with_camera(placed: Placed, name: str, source: PeopleFootage, excerpt: bool = False) -> Placed | None:
    """One more camera, by resection from the bodies that the others see."""
    if len(crowd := placed.crowd(source, excerpt)) < FEWEST_BODIES:
        return None
    matched = crowd.skeleton.matched
    xyz_m = placed.rig.triangulate(crowd.pixels[:, :, matched])
    known = Sightings(Bodies(source.time_s, crowd.tick, xyz_m, crowd.skeleton.mirror(matched)))
    # In a crowd the search often misses, so each placed camera's own finding is tried too.
    others = list(zip(placed.rig.names, placed.offsets_s, strict=True))[:_CAMERAS_FOR_A_PAIR]
    hints_s = (offset_s + source.later_s(other, name) for other, offset_s in others)
    found, offset_s = in_time(known, name, *others[0], source, hints_s)
    if found is None:
        return None
    lens, fits = source.lens(name), []
    for zoom in [1.0] if name in source.lenses else np.geomspace(0.4, 3, 10):
        if pose := _resection(found.known, found.seen / zoom):
            camera = Camera(name, replace(lens, matrix=lens.matrix @ np.diag([zoom, zoom, 1])), *pose[:2])
            fits.append((pose[2] * zoom, camera))
    if not fits:
        return None
    cameras = (*placed.rig, min(fits, key=lambda fit: fit[0])[1])
    return Placed(Rig(cameras), np.append(placed.offsets_s, offset_s))


def in_time(
    known: Sightings,
    name: str,
    other: str,
    other_offset_s: float,
    source: PeopleFootage,
    hints_s: Iterable[float] = (),
) -> tuple[Correspondence | None, float]:
    """A camera's correspondence with what is `known`, and its offset on the clock of `other_offset_s`."""
    given, period_s = source.offsets_s, source.time_s[1]
    expected_s = other_offset_s + given.get(name, 0.0) - given.get(other, 0.0)
    expected = round(expected_s / period_s)
    hints = (round(hint_s / period_s) for hint_s in hints_s)
    found = correspond(known, source.sightings[name], expected, not {name, other} <= given.keys(), hints)
    return found, expected_s if found is None or found.offset == expected else found.offset * period_s


def _pairs(source: PeopleFootage) -> Iterator[Placed]:
    """Pairs by their essential matrices. Those that share many bodies, from different sides, come first."""
    sightings, found = source.sightings, []
    fullest = sorted(sightings, key=lambda name: -len(np.unique(sightings[name].bodies.frame)))
    for first, second in combinations(fullest[:_CAMERAS_FOR_A_PAIR], 2):
        paired, offset_s = source.paired(first, second)
        if paired is None:
            continue
        known, seen = paired.known, paired.seen
        essential, inliers = cv2.findEssentialMat(known, seen, np.eye(3), cv2.LMEDS, 0.99999)
        if essential is None:
            continue
        _, rotation, shift, _ = cv2.recoverPose(essential[:3], known, seen, np.eye(3), mask=inliers)
        origin = Camera(first, source.lens(first), np.eye(3), np.zeros(3))
        rig = Rig((origin, Camera(second, source.lens(second), rotation.astype(float), np.ravel(shift))))
        a, b = (np.append(np.median(points, axis=0), 1) for points in (known, seen))
        sine = np.linalg.norm(np.cross(a, b @ rotation)) / np.linalg.norm(a) / np.linalg.norm(b)
        found.append((paired.support * min(float(sine), 0.6), Placed(rig, np.array([0, offset_s]))))
    return (pair for _, pair in sorted(found, key=lambda pair: -pair[0]))


def _grown(pair: Placed, source: PeopleFootage, excerpt: bool) -> Placed:
    def settled(placed: Placed | None) -> Placed | None:
        if placed is None or (crowd := placed.crowd(source, excerpt)).seen.sum(1).min() < FEWEST_BODIES:
            return None
        crowd = crowd.thinned(placed.rig, SAMPLE_SIZE)
        return placed.refined(crowd, unknowns(placed.rig, source, roughly=True))

    placed, waiting = settled(pair) or pair, [name for name in source.keypoints if name not in pair.rig.names]
    # The best linked goes next, so one that shares nobody with those placed so far waits for the rest.
    while waiting:
        waiting.sort(key=lambda name: -source.link(name, placed.rig.names))
        tried = (settled(with_camera(placed, name, source, excerpt)) for name in waiting)
        if (grown := next(filter(None, tried), None)) is None:
            break
        placed, waiting = grown, [name for name in waiting if name not in grown.rig.names]
    return placed


def _resection(points: Floats, seen: Floats) -> tuple[Floats, Floats, float] | None:
    """Rotation, translation and the median residual, by SQPnP, from points and their unit-focal places."""
    try:
        solved, turn, shift = cv2.solvePnP(points, seen, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    except cv2.error:
        return None
    if not solved:
        return None
    rotation, translation = np.asarray(cv2.Rodrigues(turn)[0], float), np.asarray(shift, float).ravel()
    local = points @ rotation.T + translation
    return rotation, translation, float(np.median(np.linalg.norm(local[:, :2] / local[:, 2:] - seen, axis=1)))


def _sightings(view: Keypoints, lens: Lens, time_s: Floats) -> Sightings:
    """The largest whole bodies of the frame nearest to each tick."""
    matched = view.skeleton.matched
    nearest = np.searchsorted((view.time_s[1:] + view.time_s[:-1]) / 2, time_s)
    ticks = np.flatnonzero(np.abs(view.time_s[nearest] - time_s) <= time_s[1] / 2)
    place, rows = rows_in(view.frame, nearest[ticks])
    rays = lens.rays(view.pixels[rows][:, matched])
    places = rays[..., :2] / np.where(rays[..., 2:] > 0.2, rays[..., 2:], np.nan)
    bodies = Bodies(time_s, ticks[place], places, view.skeleton.mirror(matched))
    whole = (np.isfinite(places[..., 0]).sum(axis=1) >= min(FEWEST_JOINTS, len(matched))) & (bodies.sizes > 0)
    order = np.lexsort((-bodies.sizes[whole], bodies.frame[whole]))
    tick = bodies.frame[whole][order]
    kept = np.arange(len(tick)) - np.searchsorted(tick, tick) < _MOST_PEOPLE
    return Sightings(replace(bodies, frame=tick[kept], places=places[whole][order][kept]))
