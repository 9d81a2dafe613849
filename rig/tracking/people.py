"""From everyone that the cameras saw to the people in the room, and which of them are inside the rig."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rig.association.main_people import MINOR_SHARE
from rig.association.matching import ONE_BODY, match_views, picked
from rig.model.motion import Keypoints
from rig.pose.linking import Alike, Bodies, joined, rows_in, tracks_of
from rig.signal.sampling import rate_of
from rig.tracking.likeness import Looks, sample
from triangulate import Bools, Floats, Ints, Rig

LONGEST_GAP_S = 0.5
"""A track is carried across a gap or a video's skip this long. After more, two could have changed places."""
_LEAST_S = 1.0
"""Anyone seen for less than this, and for a minor share of the longest track, is a false detection.
It was chosen, not fitted, and is about one stride."""
_INSIDE = 0.7
"""The rig's inside, as a share of the cameras' distance from the spot that they aim at. It was chosen, not
fitted, and leaves a metre's walkway inside cameras that stand 3.5 m from the middle."""


@dataclass(frozen=True, eq=False)
class Person:
    frames: Ints
    """(seen,): the frames that two cameras or more saw this person in."""
    rows: Ints
    """(seen, camera): the person's row in each camera's keypoints, or -1."""
    centres_m: Floats
    """(seen, 3)"""
    inside: bool
    among_cameras: bool = True
    """Nearer the middle than the cameras are, if not inside."""
    movement: float = 0.0
    """How far the limbs go about the body's middle, in body sizes."""
    turns: tuple["Person", ...] = ()
    """Those who took turns, if this is more likely several people of similar build than one."""

    @property
    def place_m(self) -> Floats:
        """Where the person mostly was."""
        return np.asarray(np.median(self.centres_m, axis=0))

    def pixels(self, keypoints: Sequence[Keypoints], frames: Sequence[int] | None = None) -> Floats:
        """(camera, frame, joint, 2), NaN = unseen: in every frame, or in those given."""
        rows = np.full((len(keypoints[0].time_s), len(keypoints)), -1)
        rows[self.frames] = self.rows
        return picked(keypoints, rows if frames is None else rows[list(frames)])


def find_people(rig: Rig, keypoints: Sequence[Keypoints]) -> list[Person]:
    """From keypoints at common instants. Those inside the rig come first, the nearest its middle leading."""
    skeleton, time_s = keypoints[0].skeleton, keypoints[0].time_s
    joints = skeleton.matched
    frame, rows = match_views(rig, keypoints, joints)
    if all(seen.is_alone for seen in keypoints):
        return [Person(frame, rows, np.tile(rig.middle_m, (len(rows), 1)), inside=True)]
    places_m = rig.triangulate(picked(keypoints, rows, joints))
    placed = np.isfinite(places_m).any(axis=(1, 2))
    frame, rows, places_m = frame[placed], rows[placed], places_m[placed]
    if not len(frame):
        return []
    bodies = Bodies(time_s, frame, places_m, skeleton.mirror(joints))
    centres_m = np.nanmean(places_m, axis=1)
    middle_m, rate_hz = rig.middle_m, rate_of(time_s)
    out = np.linalg.norm(centres_m - middle_m, axis=-1)
    out /= np.median(np.linalg.norm(rig.positions_m - middle_m, axis=-1))
    inside = _inside(rig, centres_m, out)
    tracks = tracks_of(bodies, max(LONGEST_GAP_S, 2 / (rate_hz or 1)))
    least = min(_LEAST_S * rate_hz, MINOR_SHARE * max(map(len, tracks)))
    looks = Looks(keypoints, rows, places_m, least)

    def lasting(pieces: list[Ints], alike: Alike) -> list[Ints]:
        whole = _without_doubles(bodies, joined(bodies, pieces, np.inf, alike, LONGEST_GAP_S))
        return [track for track in whole if len(track) >= least]

    def person(track: Ints, is_inside: bool) -> Person:
        near, movement = bool(np.median(out[track]) < 1), _movement(bodies, centres_m, track)
        return Person(frame[track], rows[track], centres_m[track], is_inside, near, movement)

    people = []
    for wanted in (True, False):
        kind = [t for t in tracks if (inside[t].sum() >= min(_LEAST_S * rate_hz, len(t) / 2)) == wanted]
        pieces, found = [track for track in kind if len(track) >= least / 4], []
        # Whoever is lost and turns up again, with the same looks, is the same person however long after.
        for track in lasting(pieces, looks.perhaps_the_same):
            visits = [piece for piece in pieces if piece[-1] in track]
            turns = sorted(lasting(visits, looks.surely_the_same), key=lambda turn: turn[0])
            apart = tuple(person(turn, wanted) for turn in turns if len(turns) > 1)
            found.append(replace(person(track, wanted), turns=apart))
        people += sorted(found, key=lambda someone: float(np.linalg.norm(someone.place_m - middle_m)))
    return people


def with_every_view(
    rig: Rig, keypoints: Sequence[Keypoints], person: Person, everyone: Sequence[Person], cameras: list[int]
) -> Ints:
    """The person's `rows`, with the views that matching turned down, as it does a moved camera's.

    Where one of `cameras` mostly has no view of them, the nearest sighting that nobody claims stands in.
    """
    rows = person.rows.copy()
    for index in cameras:
        camera, seen = rig.cameras[index], keypoints[index]
        lacking = np.flatnonzero(rows[:, index] < 0)
        places, offered = rows_in(seen.frame, person.frames[lacking])
        free = ~np.isin(offered, np.concatenate([other.rows[:, index] for other in everyone]))
        places, offered = lacking[places[free]], offered[free]
        # A sighting that is free only now and then is more likely a bystander, while the person is hidden.
        if len(np.unique(places)) > len(rows) / 2:
            towards = person.centres_m[places] - camera.position_m
            towards /= np.linalg.norm(towards, axis=-1, keepdims=True)
            cosines = np.sum(towards * camera.rays(np.nanmean(seen.pixels[offered], axis=1)), axis=-1)
            nearest_last = np.argsort(np.nan_to_num(cosines, nan=-1), kind="stable")
            rows[places[nearest_last], index] = offered[nearest_last]
    return rows


def _inside(rig: Rig, centres_m: Floats, out: Floats) -> Bools:
    """(body,): near the spot that the cameras aim at, or in every picture. `out` is 1 at the cameras."""
    in_pictures = [np.isfinite(camera.lens.crop(camera.project(centres_m))[:, 0]) for camera in rig]
    # Cameras on one side all see the far wall. It is outside, unless the spot that they aim at stays empty.
    within = out < 1 if (out < _INSIDE).any() else True
    return np.asarray((out < _INSIDE) | (np.all(in_pictures, axis=0) & within))


def _movement(bodies: Bodies, centres_m: Floats, track: Ints) -> float:
    """In body sizes: the second largest of the joints' 5 to 95% ranges about the body's middle."""
    some = sample(track)
    about_m = np.sort(bodies.places[some] - centres_m[some, None], axis=0)
    counts = np.isfinite(about_m).sum(axis=0, keepdims=True)
    low_m, high_m = (
        np.take_along_axis(about_m, (share * counts).astype(int), 0)[0] for share in (0.05, 0.95)
    )
    ranges_m = np.sort(np.nan_to_num(np.linalg.norm(high_m - low_m, axis=-1)))
    return float(ranges_m[-2:][0] / (np.median(bodies.sizes[some]) or np.inf))


def _without_doubles(bodies: Bodies, tracks: list[Ints]) -> list[Ints]:
    """Two tracks in one place are one person, whose views fell into two groups."""
    kept: list[Ints] = []
    for track in sorted(tracks, key=len, reverse=True):
        for i, other in enumerate(kept):
            _, here, there = np.intersect1d(bodies.frame[track], bodies.frame[other], return_indices=True)
            if len(here) and np.median(bodies.apart(track[here], other[there])) < ONE_BODY:
                kept[i] = np.union1d(other, np.delete(track, here))
                break
        else:
            kept.append(track)
    return kept
