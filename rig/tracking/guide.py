"""Where each camera should see the people whom other cameras agree on, while joints are still being found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rig.association.matching import match_views, picked
from rig.model.motion import Keypoints
from rig.model.skeleton import Skeleton, body_sizes
from rig.pose.crops import BLOCK_S, MatchedBodies
from rig.signal.sampling import row_medians
from triangulate import Floats, Rig

_INSTANTS = 50
"""So many instants of a trial are looked at, which tells a share of a tenth to within 0.04."""
_MOST_MISSED = 0.1
"""The share of the time for which anyone may be hidden from a camera, or half out of its picture.
It was chosen, not fitted: a lower one only makes the network run a second time more often."""


@dataclass(frozen=True, eq=False)
class RigGuide:
    """A `rig.pose.crops.Guide` for the cameras of `rig` that are not `finished`, in the rig's order."""

    rig: Rig
    skeleton: Skeleton
    finished: Mapping[str, Keypoints]

    def __call__(self, time_s: float, sightings: Sequence[Sequence[Floats]]) -> MatchedBodies:
        given, running = iter(sightings), [name not in self.finished for name in self.rig.names]
        seen = [
            _near(self.finished[n], time_s) if n in self.finished else next(given) for n in self.rig.names
        ]
        places, expected_px, residuals = _agreement(self.rig, self.skeleton, seen)
        return MatchedBodies(places[:, running], expected_px[:, running], residuals[:, running])


def cameras_missing_someone(rig: Rig, keypoints: Mapping[str, Keypoints]) -> list[str]:
    """Those that often lack a person whom the others put in their picture. A guide might find them."""
    views = [keypoints[name] for name in rig.names]
    time_s, missed = views[0].time_s, np.zeros(len(rig))
    instants_s = time_s[:: len(time_s) // _INSTANTS + 1]
    for instant_s in instants_s:
        places, expected_px, _ = _agreement(
            rig, views[0].skeleton, [_near(view, instant_s) for view in views]
        )
        missed += ((places < 0) & np.isfinite(expected_px).any(axis=(2, 3))).any(axis=0)
    return [name for name, n in zip(rig.names, missed, strict=True) if n > _MOST_MISSED * len(instants_s)]


def has_more_people(view: Keypoints, than: Keypoints) -> bool:
    """Whether one run on a video found more people than another, in more frames than a false double lasts."""
    now, before = (np.bincount(each.frame, minlength=len(view.time_s)) for each in (view, than))
    return bool((now > before).mean() > _MOST_MISSED / 2)


def _near(view: Keypoints, time_s: float) -> list[Floats]:
    frame = min(int(np.searchsorted(view.time_s, time_s)), len(view.time_s) - 1)
    rows = slice(*np.searchsorted(view.frame, [frame, frame + 1]))
    return list(view.pixels[rows]) if abs(view.time_s[frame] - time_s) <= BLOCK_S else []


def _agreement(rig: Rig, skeleton: Skeleton, sightings: Sequence[Sequence[Floats]]) -> MatchedBodies:
    joints, shape = skeleton.matched, (-1, len(skeleton.joints), 2)
    views = [Keypoints(skeleton, np.zeros(1), np.zeros(len(s), int), np.reshape(s, shape)) for s in sightings]
    (_, places), mirror = match_views(rig, views, joints), skeleton.mirror(joints)
    pixels = picked(views, places, joints)
    expected_px = rig.project(rig.triangulate(pixels))
    # Midway between left and right, since a network may swap the sides in one camera for seconds.
    middles_px = (pixels + pixels[:, :, mirror]) / 2
    apart_px = np.linalg.norm(middles_px - rig.project(rig.triangulate(middles_px)), axis=-1)
    residuals = row_medians(apart_px) / np.maximum(body_sizes(pixels), 1)
    for camera, camera_px in zip(rig, expected_px, strict=True):
        camera_px[np.isfinite(camera.lens.crop(camera_px)[..., 0]).mean(axis=1) < 0.5] = np.nan
    return MatchedBodies(places, expected_px.swapaxes(0, 1), residuals.T)
