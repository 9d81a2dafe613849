"""Replay's stages, for pixels and points that a program brings itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rig.anatomy import skeleton_of
from rig.errors import InputError
from rig.formats.series_csv import points_of
from rig.kinematics.measure import measure_points
from rig.limits import check_times
from rig.model.motion import Keypoints, Points
from rig.model.result import Result
from rig.pipeline.analyse import analyse
from rig.pipeline.bias import BiasFile, choose_bias
from rig.reconstruction.body import reconstruct_body
from rig.reconstruction.cameras import inspect_cameras
from rig.sync.synchronise import synchronise
from rig.units import parse_up
from triangulate import Rig


def reconstruct(
    rig: Rig,
    pixels: ArrayLike,
    time_s: ArrayLike,
    joints: Sequence[str],
    cutoff_hz: float | None = None,
) -> Points:
    """One person's (camera, frame, joint, 2) at evenly spaced instants, NaN = unseen -> smoothed points.

    `time_s` are the frames' stamps. As in a replay, each keypoint is given the time of its own row, the
    cameras' latencies are checked by the movement, a moved camera is left out, and what makes no body raises
    `RigError`.
    """
    views, times_s = np.asarray(pixels, np.float64), np.asarray(time_s, np.float64)
    if views.shape != (wanted := (len(rig), times_s.size, len(joints), 2)) or not views.size:
        raise InputError("pixels_misshapen", wanted=wanted, shape=views.shape)
    if not (np.diff(times_s) > 0).all():
        raise InputError("times_not_rising")
    check_times({"`time_s`": times_s})
    skeleton = skeleton_of(joints)
    times_s, frames = times_s - times_s[0], np.arange(len(times_s))
    each = (
        Keypoints(skeleton, times_s, frames, view).rows(np.isfinite(view).any(axis=(1, 2))) for view in views
    )
    seen = synchronise(
        dict(zip(rig.names, each, strict=True)), rig, {}, shared_clock=True, instants_s=times_s
    )
    views = np.full_like(views, np.nan)
    for view, keypoints in zip(views, seen.keypoints.values(), strict=True):
        view[keypoints.frame] = keypoints.pixels
    cameras = inspect_cameras(seen.timed(rig), views, skeleton)
    points = reconstruct_body(cameras, views, times_s, skeleton, cutoff_hz)
    return replace(points, notes=(*points.notes, *seen.notes))


def measure(points: Points | pd.DataFrame, *, up: str | None = None, bias: BiasFile = None) -> Result:
    """The angles of what `reconstruct` gave, or of a table like `Result.points`, whose vertical is `up`.

    `bias` is a lab's own correction, as `rig compare` wrote it.
    """
    if isinstance(points, pd.DataFrame):
        points = points_of(points)
    if not isinstance(points, Points):
        raise InputError("not_points", kind=type(points).__name__)
    lab_bias = choose_bias(bias)
    result = measure_points(points if up is None else replace(points, up=parse_up(up)))
    return analyse(lab_bias.applied_to(result) if lab_bias else result)
