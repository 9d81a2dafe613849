"""Where a trial's mends meet its keypoints: in a replay, and in the console's preview of one."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from capture import Recording
from rig.analyses.corrections import frames_at
from rig.kinematics.measure import measure_picture
from rig.kinematics.series import joint_angles
from rig.mending.applying import apply_mends, with_sides_found
from rig.mending.placed import triangulate_mended
from rig.model.angles import Angles, by_column
from rig.model.mends import Film, Mend, Mended, PersonViews
from rig.model.motion import Points
from rig.model.notes import Note
from rig.model.result import Result
from rig.model.skeleton import Skeleton
from rig.reconstruction.points import triangulate_body
from rig.signal.sampling import rate_of
from rig.sync.synchronise import Synchronised
from triangulate import Bools, Floats

_NEAR_FRAMES = 0.75
"""A picture that is further than this from an instant stands beside a lost frame, and is not shown for it."""


def films_of(
    seen: Synchronised,
    own_s: Mapping[str, Floats],
    pairs: Mapping[str, str],
    videos: Mapping[str, Recording],
    corners: Mapping[str, tuple[float, float]],
) -> dict[str, Film]:
    """By camera. `own_s` are the times of its own frames, and `pairs` gives each recording's camera."""
    recordings, films = {camera: name for name, camera in pairs.items()}, {}
    for camera, view in seen.keypoints.items():
        frames = frames_at(seen.time_s, own_s[camera], seen.trial_time_s(camera, own_s[camera]))
        across, down = (float(s * rate_of(own_s[camera])) for s in seen.clocks[camera].shutter.sweep_s)
        film = Film(camera, recordings[camera], frames, (across, down), view.size)
        if (video := videos.get(camera)) and (video.timed or len(video) == len(own_s[camera])):
            video_s = seen.trial_time_s(camera, video.time_s if video.timed else own_s[camera])
            nearest = np.searchsorted((video_s[1:] + video_s[:-1]) / 2, seen.time_s)
            near = abs(video_s[nearest] - seen.time_s) * rate_of(video_s) <= _NEAR_FRAMES
            corner = corners.get(camera, film.corner)
            film = replace(film, video=video.name, pictures=np.where(near, nearest, -1), corner=corner)
        films[camera] = film
    return films


def mended(seen: PersonViews, mends: Sequence[Mend]) -> Mended | None:
    """None for a trial that has no mends."""
    return apply_mends(with_sides_found(seen), mends) if mends else None


def points_of(
    seen: PersonViews, changes: Mended | None, triangulate: Callable[[Floats, Skeleton], Points]
) -> Points:
    """`triangulate` is the usual way from pixels to points, which a person with no mends takes unchanged."""
    if changes is None or "used" not in changes.outcomes:
        return triangulate(seen.pixels, seen.skeleton)
    assert seen.rig
    return triangulate_mended(seen.rig, changes, seen.skeleton, triangulate)


def counting_mends(result: Result, changes: Mended | None) -> Result:
    """With how many of its readings rest on mends, and a note on any mend that could not be used."""
    if changes is None:
        return result
    changed, counts = np.asarray(changes.changed.any(axis=0)), {}
    skeleton, measured = result.source.skeleton, np.isfinite(result.readings.degrees)
    for place, (column, angle) in enumerate(by_column(result.readings.definitions).items()):
        side = angle.sides[column]
        optional = {*angle.optional_joints, *(f"{side}_{name}" for name in angle.optional_joints)}
        joints = [i for i, name in enumerate(skeleton.joints) if name in optional]
        joints += skeleton.needed(angle, side) or []
        counts[column] = int((changed[:, joints].any(axis=1) & measured[:, place]).sum())
    summary, outcomes, notes = result.summary.copy(), Counter(changes.outcomes), []
    summary["mends"] = {
        "outcomes": list(changes.outcomes),
        "readings": {c: n for c, n in counts.items() if n},
    }
    if used := outcomes["used"]:
        notes.append(Note("mended", mends=used, readings=sum(counts.values()), measured=int(measured.sum())))
    if isinstance(result.source, Points):
        notes += _overruled(result.source, changes)
    if unplaced := outcomes["other_person"] + outcomes["no_camera"] + outcomes["no_joint"]:
        notes.append(
            Note(
                "mends_unplaced",
                mends=unplaced,
                person=outcomes["other_person"],
                camera=outcomes["no_camera"],
                joint=outcomes["no_joint"],
            )
        )
    return replace(result, summary=summary).noting(*notes)


def _overruled(points: Points, changes: Mended) -> list[Note]:
    """Notes on placed joints that got no place, and on exchanged views that were mostly dropped."""
    assert points.views
    notes, lost = [], np.asarray(changes.placed.any(axis=0)) & np.isnan(points.xyz_m[..., 0])
    if len(instants := np.flatnonzero(lost.any(axis=1))):
        names = [points.joints[joint].replace("_", " ") for joint in np.flatnonzero(lost.any(axis=0))]
        first_s = float(points.time_s[instants[0]])
        notes.append(Note("mends_unsupported", joints=names, frames=len(instants), first_s=first_s))
    exchanged = changes.changed & ~changes.placed & np.isfinite(changes.pixels[..., 0])
    dropped = exchanged & np.isnan(points.views.pixels[..., 0])
    # Twins that lie in line with a camera fit either way round, so even a wrong exchange keeps some.
    outvoted = dropped.sum(axis=(1, 2)) > exchanged.sum(axis=(1, 2)) / 3
    if cameras := [name for name, is_out in zip(points.views.rig.names, outvoted, strict=True) if is_out]:
        notes.append(Note("mends_outvoted", cameras=cameras))
    return notes


def preview(seen: PersonViews, changes: Mended, instants: slice, cutoff_hz: float) -> tuple[Angles, Bools]:
    """The angles of some instants alone, and the (camera, instant, joint) views that they are made from.

    The sides of `seen` must have been found. Limbs' lengths and the noise are learnt from these alone,
    so a view on the edge of being dropped may fare otherwise than in the whole trial.
    """
    part, time_s, rig = changes.during(instants), seen.time_s[instants], seen.rig
    if rig is None or len(rig) < 2:
        camera, size = rig.cameras[0] if rig else None, seen.films[0].size
        result = measure_picture(part.pixels[0], time_s, seen.skeleton, size, camera, cutoff_hz=cutoff_hz)
        return result.readings, np.isfinite(part.pixels[..., 0])
    points = triangulate_mended(
        rig, part, seen.skeleton, lambda pixels, body: triangulate_body(rig, pixels, time_s, body, cutoff_hz)
    )
    assert points.views
    return joint_angles(points), np.isfinite(points.views.pixels[..., 0])
