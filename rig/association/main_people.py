"""The people whom the cameras see best in a few seconds, for a fit that needs no subject to be chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rig.association.matching import match_views, picked
from rig.association.sides import mend_sides
from rig.model.motion import Keypoints
from rig.pose.linking import Bodies, tracks_of
from triangulate import Floats, Rig

MINOR_SHARE = 0.3
"""Someone who is there, or who moves, for less than this share of what the main person does is incidental.
It was chosen, not fitted. Either of two people who take turns is well over it."""
_MOST_PEOPLE = 3
"""More people than this add time to a fit, and little else."""


def main_people(rig: Rig, views: Sequence[Keypoints]) -> Iterator[Floats]:
    """(camera, instant, joint, 2) of each, from keypoints at common instants, with their sides mended."""
    skeleton, time_s = views[0].skeleton, views[0].time_s
    frame, rows = match_views(rig, views, skeleton.matched)
    pixels, tracks = picked(views, rows), [np.arange(len(frame))]
    if not all(view.is_alone for view in views):
        tracks = tracks_of(Bodies(time_s, frame, rig.triangulate(pixels), skeleton.mirror()), np.inf)
    for track in sorted(tracks, key=lambda track: -(rows[track] >= 0).sum())[:_MOST_PEOPLE]:
        if len(track) >= MINOR_SHARE * len(time_s):
            person = np.full((len(rig), len(time_s), *pixels.shape[2:]), np.nan)
            person[:, frame[track]] = pixels[:, track]
            yield mend_sides(rig, person, skeleton)


def matched_shares(rig: Rig, views: Sequence[Keypoints]) -> dict[str, float]:
    """By camera, the share of its sightings at these common instants that another camera bears out."""
    _, rows = match_views(rig, views, views[0].skeleton.matched)
    counts = zip(rig.names, (rows >= 0).sum(axis=0), views, strict=True)
    return {name: float(count / max(len(view.frame), 1)) for name, count, view in counts}


def main_joints(view: Keypoints) -> Keypoints:
    """Without the points of a face or a hand, which share their errors and would outvote the body."""
    skeleton = view.skeleton
    if not skeleton.landmarks:
        return view
    kept = sorted({*skeleton.landmarks, *(joint for ends in skeleton.rigid for joint in ends)})
    part = replace(skeleton.part(kept), landmarks=tuple(map(kept.index, skeleton.landmarks)))
    return replace(view, skeleton=part, pixels=view.pixels[:, kept])
