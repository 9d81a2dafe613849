"""One camera's keypoints at other instants than those of its frames."""

from dataclasses import replace

import numpy as np

from rig.association.continuity import next_joints
from rig.model.motion import Keypoints
from rig.pose.in_picture import followers
from rig.pose.linking import rows_in
from rig.signal.interpolation import REACH, through_neighbours
from rig.signal.sampling import evened, held_back, lost_after, rate_of
from triangulate import Camera, Floats

_SAME_INSTANT = 0.05
"""In frames: beside a gap, a keypoint exposed this near to an instant stands for it. At 3 m/s it is 5 mm."""


def without_jitter(view: Keypoints) -> Keypoints:
    """The keypoints with evenly spaced times. Frames whose exposure can't be timed lose their keypoints."""
    timed = ~held_back(view.time_s, only_beside_a_loss=True)
    return replace(view.rows(timed[view.frame]), time_s=evened(view.time_s))


def at_instants(view: Keypoints, instants_s: Floats, camera: Camera | None = None) -> Keypoints:
    """The keypoints as a global shutter that opened at these instants would have seen them.

    Each keypoint has the time of its own row in the `camera`'s picture. A curve through its neighbours gives
    its place at an instant, if the nearest frame has it. Nothing is read across a lost frame.
    """
    nearest = np.searchsorted((view.time_s[1:] + view.time_s[:-1]) / 2, instants_s)
    # Following people is the dear part, so it is done only in the frames that the curves may need.
    view = view.rows(np.isin(view.frame, np.add.outer(nearest, np.arange(-REACH, REACH + 1))))
    instant, rows = rows_in(view.frame, nearest)
    exposed_s = view.time_s[view.frame, None] + (camera.row_delay_s(view.pixels) if camera else 0.0)
    slack_s, pixels = _SAME_INSTANT / (rate_of(view.time_s) or 1e3), view.pixels[rows]
    if not (np.abs(exposed_s[rows] - instants_s[instant, None]) > slack_s / 100).any():
        return replace(view.rows(rows), time_s=instants_s, frame=instant)
    known = np.where(held_back(view.time_s)[view.frame, None, None], np.nan, view.pixels)
    following = np.where(lost_after(view.time_s)[view.frame], -1, followers(view))
    # Each joint of each row is one sample, which is linked to the same point of the body in the next frame.
    samples = np.arange(view.pixels[..., 0].size).reshape(view.pixels.shape[:2])
    links = np.take_along_axis(samples[following], next_joints(view, following), axis=1)
    pixels = through_neighbours(
        known.reshape(-1, 2),
        np.broadcast_to(exposed_s, samples.shape).ravel(),
        np.where(following[:, None] >= 0, links, -1).ravel(),
        samples[rows].ravel(),
        instants_s[instant].repeat(len(view.skeleton.joints)),
        slack_s,
    ).reshape(pixels.shape)
    seen = np.isfinite(pixels).any(axis=(1, 2))
    return replace(view.rows(rows[seen]), time_s=instants_s, frame=instant[seen], pixels=pixels[seen])
