"""What the page shows of a draft: the trial as a whole, one instant, and a stretch of its curves.

NaN reaches the page as null. `page/mend/types.d.ts` has the same shapes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rig.analyses.bias_text import correction_text
from rig.console.archive import State
from rig.console.mending.draft import PAGE_INSTANTS, Draft
from rig.mending.applying import row_delay_frames, speed_px
from rig.mending.doubts import DoubtfulSpan
from rig.model.angles import Angle, by_column
from rig.model.mends import Mend, PersonViews
from rig.model.skeleton import Skeleton
from rig.model.summary import angles_of
from rig.report.focus import in_focus
from rig.signal.sampling import rate_of
from rig.store.mends import mend_id, mend_words
from triangulate import Floats, Rig

_DEPTHS = np.geomspace(0.15, 4, 1500)
"""Along a ray, as shares of its camera's distance from the rig's middle. A long lens sees few."""
_LINE_POINTS = 40
"""About this many of those draw an epipolar line, which the lens's distortion bends."""


def describe_trial(draft: Draft, doubts: Sequence[DoubtfulSpan]) -> State:
    seen, summary = draft.seen, draft.stored.summary
    skeleton, columns = seen.skeleton, list(by_column(angles_of(summary)))
    flat = summary["method"] != "3d"
    angles = [a for a in skeleton.angles if a.formula and a.columns[0] in columns and (a.hinge or not flat)]
    return {
        "basis": draft.stored.key,
        "instants": len(seen.time_s),
        "start_s": float(seen.time_s[0]),
        "rate_hz": float(rate_of(seen.time_s)) or 1.0,
        "page_instants": PAGE_INSTANTS,
        "joints": skeleton.joints,
        "sides": skeleton.sides,
        "segments": skeleton.segments,
        "views": [
            {"name": f.camera, "filmed": bool(f.video), "size": f.size, "corner": f.corner}
            for f in seen.films
        ],
        "angles": [
            {
                "title": angle.title,
                "columns": [{"index": columns.index(c), "side": side} for c, side in angle.sides.items()],
            }
            for angle in angles
        ],
        "focus": [angle.title for angle in in_focus(summary)[0]],
        "angle_of": [_angle_of(joint, skeleton, angles) for joint in range(len(skeleton.joints))],
        "doubts": doubts,
        "mends": [_listed(seen, *each) for each in zip(draft.mends, draft.mended.outcomes, strict=True)],
        "ahead": draft.is_ahead,
        "notes": [
            *filter(None, [correction_text(summary)]),
            *(note["text"] for note in summary["findings"] if note["code"].startswith("mend")),
        ],
    }


def describe_instant(draft: Draft, instant: int, joint: int) -> State:
    """Each view's keypoints as its own picture shows them, with the guides for one joint."""
    seen, mended, used = draft.seen, draft.mended, draft.used(instant)
    pixels, rig = mended.pixels[:, instant], seen.rig if len(seen.films) > 1 else None
    xyz_m = rig.triangulate(np.where(used[:, joint, None], pixels[:, joint], np.nan)) if rig else None
    views = []
    for view, film in enumerate(seen.films):
        # A picture was exposed up to half a frame from the instant.
        late = film.frame_at(instant) - film.frames[instant] + row_delay_frames(seen, view, pixels[view])
        shifts_px = np.nan_to_num(late[:, None]) * speed_px(mended.pixels[view], film, instant)
        shown_px, keys = pixels[view] + shifts_px, _keys(draft, view, instant)
        for index, spot in keys.items():
            shown_px[index] = spot
        states = np.select(
            [mended.placed[view, instant], ~used[view]], ["placed", "dropped"], "used"
        ).tolist()
        views.append(
            {
                "frame": film.frame_at(instant),
                "points": _plain(shown_px),
                "states": ["key" if index in keys else state for index, state in enumerate(states)],
                "measured": _plain(rig.cameras[view].project(xyz_m) + shifts_px[joint])
                if rig and xyz_m is not None
                else None,
                "lines": _epipolar_lines(rig, pixels[:, joint], view, shifts_px[joint]) if rig else [],
            }
        )
    return {"instant": instant, "views": views}


def describe_curves(draft: Draft, first: int) -> State:
    return {"first": first, "degrees": _plain(draft.degrees(slice(first, first + PAGE_INSTANTS)).T, 2)}


def _angle_of(joint: int, skeleton: Skeleton, angles: Sequence[Angle]) -> str | None:
    """The title of an angle that needs a joint: one that is named after it, or else a hinge if any."""
    name = skeleton.joints[joint].rpartition("_")[2]
    needing = [
        a for a in angles if any(joint in (skeleton.needed(a, side) or ()) for side in a.sides.values())
    ]
    best_first = sorted(needing, key=lambda a: (not a.name.startswith(name), not a.hinge))
    return next((a.title for a in best_first), None)


def _listed(seen: PersonViews, mend: Mend, outcome: str) -> State:
    words = mend_words(mend, {film.recording: film.camera for film in seen.films})
    state: State = {"id": mend_id(mend), "words": words, "outcome": outcome, "place": None}
    for view, film in enumerate(seen.films):
        if outcome == "used" and (span := mend.frames.get(film.recording)):
            first, last = film.nearest_instants(np.array(span)).tolist()
            keys = mend.places[film.recording][mend.joint] if mend.action == "place" else []
            at = int(film.nearest_instants(np.array(keys[0][:1]))[0]) if keys else first
            joint = seen.skeleton.joints.index(mend.joint) if mend.joint else None
            return state | {
                "place": {"first": first, "last": last, "instant": at, "view": view, "joint": joint}
            }
    return state


def _keys(draft: Draft, view: int, instant: int) -> dict[int, tuple[float, float]]:
    """By joint, where the user placed it in this very picture."""
    film, joints = draft.seen.films[view], draft.seen.skeleton.joints
    return {
        joints.index(mend.joint): (x, y)
        for mend, outcome in zip(draft.mends, draft.mended.outcomes, strict=True)
        if (mend.action, outcome) == ("place", "used")
        for frame, x, y in mend.places.get(film.recording, {}).get(mend.joint, ())
        if frame == film.frame_at(instant) and draft.mended.placed[view, instant, joints.index(mend.joint)]
    }


def _epipolar_lines(rig: Rig, pixels: Floats, view: int, shift_px: Floats) -> list[State]:
    """In one view, the path of each other view's ray through a joint. `pixels` is (camera, 2)."""
    lines, middle_m = [], rig.middle_m
    for other, camera in enumerate(rig):
        if other != view and np.isfinite(pixels[other, 0]):
            depths_m = _DEPTHS * np.linalg.norm(camera.position_m - middle_m)
            path_px = rig.cameras[view].project(
                camera.position_m + np.outer(depths_m, camera.rays(pixels[other]))
            )
            # A browser is slow to dash a line that runs far beyond the picture.
            near = (abs(rig.cameras[view].lens.from_middle(path_px)) < 1).all(axis=1)
            lines.append(
                {"from": other, "path": _plain(path_px[near][:: near.sum() // _LINE_POINTS + 1] + shift_px)}
            )
    return lines


def _plain(values: Floats, decimals: int = 1) -> Any:
    return values.round(decimals).tolist()
