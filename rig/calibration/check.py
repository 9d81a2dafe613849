"""Does a calibration still hold for a recording?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rig.calibration.held_out import in_one_instant, rms, shape_errors_m
from rig.calibration.moved_by_board import board_scene, moved_by_board, with_delays
from rig.calibration.tracks import Footage
from rig.calibration.verdict import SHAPE_FAILS
from rig.errors import RigError
from rig.problems import Problem
from rig.reconstruction.camera_motion import Findings
from rig.signal.sampling import known_median
from triangulate import BoardViews, Rig
from triangulate.scene import Scene

# The share by which the board's measured size may differ from the typed one: a ruler's 1 mm in a square.
_SCALE_TOLERANCE = 0.01
# The share by which phones and action cameras usually zoom in to stabilise.
_USUAL_STABILISER_ZOOM = 0.1


@dataclass(frozen=True)
class Check:
    evidence: str
    """What the cameras were compared by: board or person."""
    cameras: tuple[str, ...]
    findings: Findings
    board_error_mm: float | None = None
    """RMS of triangulated corners against a rigid board."""
    scale: float | None = None
    """The board's size as the calibration measures it, over the size that was typed."""
    board_fits: bool = True
    """Its error is below that at which a calibration would fail."""
    refit_command: str = ""
    """What to type to place the one moved camera again."""

    def __post_init__(self) -> None:
        if len(self.findings.unchecked) == len(self.cameras):
            raise RigError("nothing_to_check_by", evidence=self.evidence)

    @property
    def scale_agrees(self) -> bool:
        return self.scale is None or abs(self.scale - 1) <= _SCALE_TOLERANCE

    @property
    def holds(self) -> bool:
        return not (self.findings.moved or self.findings.zoomed) and self.scale_agrees and self.board_fits

    def __str__(self) -> str:
        return "\n".join(map(str, self._lines()))

    def _lines(self) -> Iterator[Problem]:
        """Yield the verdict, then the details, and then what to do."""
        found = self.findings
        if found.cause and not (found.moved and found.zoomed):
            yield Problem("check_has_cause", cause=found.cause)
            return
        yield self._verdict()
        if found.cause:
            yield found.cause
        if self.board_error_mm is not None:
            yield Problem("check_board_error", error_mm=self.board_error_mm)
        if found.unchecked:
            yield Problem("check_left_unchecked", cameras=found.unchecked)
        if found.moved:
            yield Problem("check_then_calibrate", command=self.refit_command)

    def _verdict(self) -> Problem:
        found = self.findings
        if found.moved and len(found.moved) + len(found.unchecked) == len(self.cameras):
            return Problem("check_all_disagree", cameras=list(found.moved))
        if found.moved:
            each = [Problem("off_by", camera=name, degrees=turn) for name, turn in found.moved.items()]
            return Problem("check_moved", each=each)
        if not self.scale_agrees:
            return Problem("check_other_scale", scale=self.scale)
        if not self.board_fits:
            return Problem("check_not_confirmed")
        return Problem(
            "check_blind_to_zoom" if (found.least_zoom or 0) > _USUAL_STABILISER_ZOOM else "check_holds",
            evidence=self.evidence,
            least_deg=found.least_turn_deg,
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "holds": self.holds,
            "evidence": self.evidence,
            "moved": list(self.findings.moved),
            "off_by_deg": {name: round(degrees, 2) for name, degrees in self.findings.moved.items()},
            "zoomed": {name: round(factor, 3) for name, factor in self.findings.zoomed.items()},
            "unchecked": list(self.findings.unchecked),
            "board_error_mm": self.board_error_mm,
            "scale": self.scale,
            "cause": str(self.findings.cause) if self.findings.cause else None,
            "refit_command": self.refit_command or None,
        }


def check_footage(rig: Rig, footage: Footage) -> Check:
    """The footage has a track for each camera, in their order."""
    scene, views = board_scene(rig, footage)
    scale, findings, resized_by = _board_scale(scene, views), moved_by_board(scene, views), 1.0
    if findings.moved and np.isfinite(scale):
        # A mistyped square size makes every camera look moved, until the board is given its true size.
        resized = board_scene(rig, replace(footage, square_m=footage.square_m * scale))
        if not (again := moved_by_board(*resized)).moved:
            (scene, views), findings, resized_by = resized, again, scale
    if not findings.moved:
        scene = with_delays(scene, views)
    # A moving board that two cameras saw at different instants is triangulated too near or too far.
    still = in_one_instant(scene, views, np.ones(len(views), bool))[0]
    scale, error_mm = resized_by * _board_scale(scene, still), 1e3 * rms(shape_errors_m(scene, still))
    offsets_m = scene.world_from_board[views.pose, :3, 3] - rig.positions_m[views.camera]
    fits = not error_mm > SHAPE_FAILS * np.median(np.linalg.norm(offsets_m, axis=1))
    return Check("board", rig.names, findings, _rounded(error_mm), _rounded(scale), fits)


def _board_scale(scene: Scene, views: BoardViews) -> float:
    """The board's triangulated size over its stated size; NaN if no two cameras see one face together."""
    pixels = np.full((len(scene.rig), views.pose.max() + 1, len(views.corners_m), 2), np.nan)
    pixels[views.camera[~views.back], views.pose[~views.back]] = views.pixels[~views.back]
    points = scene.rig.triangulate(pixels)
    # Only widths count, as for the square size, since a print may be stretched the other way.
    rows = np.unique(views.corners_m[:, 1]).size
    stated, found = (
        np.linalg.norm(corners - corners[..., ::-1, :], axis=-1)
        for corners in (views.corners_m.reshape(rows, -1, 3), points.reshape(len(points), rows, -1, 3))
    )
    ratios = found[:, stated > 0] / stated[stated > 0]
    return known_median(ratios)


def _rounded(value: float) -> float | None:
    return round(value, 4) if np.isfinite(value) else None
