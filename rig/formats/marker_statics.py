"""Markers that were worn only in a static trial, carried through a movement by their segment's cluster.

This is the calibrated anatomical systems technique, CAST (Cappozzo et al. 1995). A cluster is told by where
its markers lie and by their keeping their distances, so its labels need not be known.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from rig.anatomy.landmarks import SIDES, Landmarks, recognise
from rig.anatomy.markers import joint_centres
from rig.errors import InputError
from rig.formats.markers import MarkerTable, seen_labels
from rig.formats.point_checks import filled_gaps
from rig.model.notes import Note
from rig.model.skeleton import SkeletonFile
from rig.signal.sampling import known_median, row_medians
from rig.units import METRES
from triangulate import Floats
from triangulate.rigid import fit_motion, transform_points

_CARRIED = {("hip", "knee"): ("outer_knee", "inner_knee"), ("knee", "ankle"): ("outer_ankle", "inner_ankle")}
"""The landmarks that each segment carries, by the joints at its ends."""
_ALONG = 0.05, 0.9
"""A cluster's markers lie between these shares of the way from a segment's upper joint to its lower."""
_MOST_ASIDE = 0.5
"""They lie within this share of its length from its axis, and nearer to it than to the other leg's."""
_MOST_CHANGE_M = 0.015
"""The usual change in two of its markers' distance from the static trial's. Skin gives a few millimetres."""
_LEAST_WIDTH_M = 0.005
"""The RMS distance of a cluster from its own long axis, under which it can't show a twist."""


def with_static(
    markers: MarkerTable, unit: str | None, path: Path, standing: MarkerTable, file: SkeletonFile | None
) -> tuple[MarkerTable, list[Note]]:
    """With the knee and ankle markers that only the static trial at `path` has."""
    units = [METRES.get(name or "") for name in (standing.unit or unit, unit)]
    if not (units[0] and units[1]):
        raise InputError("static_unit_unknown")
    standing_m, moving_m = _tracks_m(standing, units[0]), _tracks_m(markers, units[1])
    known = recognise(list(standing_m), file)
    if known and (pelvis := known.pelvis(list(standing_m))) and set(pelvis.front) <= moving_m.keys():
        widths_m = [
            known_median(np.linalg.norm(tracks[pelvis.front[0]] - tracks[pelvis.front[1]], axis=-1))
            for tracks in (standing_m, moving_m)
        ]
        if np.ptp(widths_m) > _MOST_CHANGE_M:
            raise InputError(
                "static_of_another_person",
                static_mm=1000.0 * widths_m[0],
                path=path,
                movement_mm=1000.0 * widths_m[1],
            )
    if not (carried := _carried(standing_m, known, moving_m) if known else {}):
        return markers, [Note("static_unused", name=path.name)]
    kept = [index for index, label in enumerate(markers.labels) if label not in carried]
    xyz = np.concatenate([markers.xyz[:, kept], np.stack(list(carried.values()), axis=1) / units[1]], axis=1)
    labels = (*(markers.labels[index] for index in kept), *carried)
    return replace(markers, labels=labels, xyz=xyz), [
        Note("from_static", name=path.name, labels=list(carried))
    ]


def _tracks_m(table: MarkerTable, metres: float) -> dict[str, Floats]:
    xyz_m = np.where(filled_gaps(table.xyz)[..., None], np.nan, table.xyz * metres)
    return {label: xyz_m[:, table.labels.index(label)] for label in seen_labels(table.labels, xyz_m)}


def _carried(
    standing_m: Mapping[str, Floats], known: Landmarks, moving_m: Mapping[str, Floats]
) -> dict[str, Floats]:
    """The static trial's knee and ankle markers that the movement lacks. Each point is (frame, 3)."""
    with np.errstate(invalid="ignore", divide="ignore"):
        centres = joint_centres({label: xyz_m.T for label, xyz_m in standing_m.items()}, known)
    tracks = {**{label: xyz_m.T for label, xyz_m in standing_m.items()}, **centres}
    still_m = {label: row_medians(track) for label, track in tracks.items()}
    shared = [label for label in standing_m if label in moving_m and label not in centres]
    carried: dict[str, Floats] = {}
    for side in SIDES:
        for ends, landmarks in _CARRIED.items():
            labels = [known.labels[n] for part in landmarks if (n := f"{side}_{part}") in known.labels]
            cluster = _rigid(list(_on_segment(shared, still_m, side, ends)), still_m, moving_m)
            if len(cluster) < 3:
                # The joint's own marker slides with the skin, so it serves only where there is no cluster.
                cluster = _rigid(
                    [*cluster, *(label for label in labels if label in shared)], still_m, moving_m
                )
            source_m = np.reshape([still_m[label] for label in cluster], (-1, 3))
            if _shows_a_twist(source_m) and not set(labels) <= moving_m.keys():
                motions = _motions(source_m, np.stack([moving_m[label] for label in cluster], axis=1))
                carried |= {
                    label: transform_points(motions, still_m[label][None])[:, 0]
                    for label in labels
                    if label not in moving_m
                }
    return carried


def _on_segment(
    labels: list[str], still_m: Mapping[str, Floats], side: str, ends: tuple[str, str]
) -> Iterator[str]:
    def place(point_m: Floats, of_side: str) -> tuple[float, float]:
        upper_m, lower_m = (still_m.get(f"{of_side}_{end}", np.full(3, np.nan)) for end in ends)
        axis, offset = np.array([lower_m - upper_m, point_m - upper_m]) / np.linalg.norm(lower_m - upper_m)
        return float(offset @ axis), float(np.linalg.norm(np.cross(offset, axis)))

    for label in labels:
        (along, aside), (_, other) = (place(still_m[label], s) for s in sorted(SIDES, key=side.__ne__))
        if _ALONG[0] < along < _ALONG[1] and aside < _MOST_ASIDE and not other < aside:
            yield label


def _rigid(labels: list[str], still_m: Mapping[str, Floats], moving_m: Mapping[str, Floats]) -> list[str]:
    """Drop the worst marker until all keep their distances. A hand hangs beside the thigh, for one."""
    changes_m = np.zeros((len(labels), len(labels)))
    for (i, a), (j, b) in combinations(enumerate(labels), 2):
        apart_m = np.linalg.norm(moving_m[a] - moving_m[b], axis=-1)
        changes_m[i, j] = changes_m[j, i] = known_median(
            abs(apart_m - np.linalg.norm(still_m[a] - still_m[b]))
        )
    changes_m, kept = np.nan_to_num(changes_m, nan=1.0), list(range(len(labels)))
    while kept and (among_m := changes_m[np.ix_(kept, kept)]).max() > _MOST_CHANGE_M:
        # Most markers near a leg are its own, so a stranger disagrees with more of them than they do.
        del kept[np.lexsort((among_m.sum(axis=1), (among_m > _MOST_CHANGE_M).sum(axis=1)))[-1]]
    return [labels[index] for index in kept]


def _shows_a_twist(points_m: Floats) -> bool:
    return len(points_m) > 2 and bool(np.linalg.eigvalsh(np.cov(points_m.T))[1] > _LEAST_WIDTH_M**2)


def _motions(source_m: Floats, target_m: Floats) -> Floats:
    """(frame, 4, 4) by Kabsch's fit to the markers that each frame has; NaN where they are too few."""
    motions = np.full((len(target_m), 4, 4), np.nan)
    patterns, which = np.unique(np.isfinite(target_m[..., 0]), axis=0, return_inverse=True)
    for number, seen in enumerate(patterns):
        if _shows_a_twist(source_m[seen]):
            frames = which.ravel() == number
            motions[frames] = fit_motion(source_m[seen], target_m[frames][:, seen])
    return motions
