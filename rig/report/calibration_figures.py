"""A calibration's figures, each with its limit, and the sizes by which a wrong scale is seen at a glance."""

from dataclasses import dataclass

import numpy as np

from rig.calibration import room, verdict
from rig.calibration.checks import Checks
from rig.calibration.from_board import Calibration
from rig.calibration.people import verdict as people_verdict
from rig.calibration.people.checks import PeopleChecks
from rig.calibration.people.solve import PeopleCalibration
from rig.problems import Problem
from triangulate import Rig

AnyCalibration = Calibration | PeopleCalibration


@dataclass(frozen=True)
class CalibrationFigure:
    name: str
    value: float
    unit: str
    meaning: str
    good: float = np.nan
    """The most that a good calibration has."""

    @property
    def missed(self) -> bool:
        return self.value > self.good

    @property
    def text(self) -> str:
        return self._shown(self.value)

    @property
    def limit(self) -> str:
        return self._shown(self.good) if np.isfinite(self.good) else ""

    def _shown(self, value: float) -> str:
        """Never 0.00 of something that is not nothing."""
        return (
            f"{value:.0f}{self.unit}"
            if value >= 20
            else f"{value:.{'2f' if value >= 0.1 else '2g'}}{self.unit}"
        )


def figures(calibration: AnyCalibration) -> list[CalibrationFigure]:
    checks = calibration.checks
    found = _of_board(checks) if isinstance(checks, Checks) else _of_people(checks)
    return [figure for figure in found if np.isfinite(figure.value)]


def sizes_text(calibration: AnyCalibration) -> str:
    """Where the scale comes from, the cameras' heights, and one distance."""
    rig = calibration.rig
    if isinstance(calibration, Calibration):
        scale = f"Squares of {calibration.solution.footage.square_m * 1e3:g} mm."
        places_m, lowest = calibration.solution.scene.corners_m(calibration.solution.views), "board"
    else:
        scale = f"The scale is from {calibration.scale_from}."
        places_m, lowest = rig.triangulate(calibration.crowd.pixels), "body"
    if len(rig) == 1:
        return scale
    apart_m = np.linalg.norm(rig.positions_m[:, None] - rig.positions_m, axis=-1)
    first, second = (rig.names[index] for index in np.unravel_index(apart_m.argmax(), apart_m.shape))
    if rig.up is None:
        heights = _heights(rig, float(np.nanpercentile(places_m @ room.vertical(rig), 1)))
        heights = f"Rough heights above the {lowest}'s lowest place: {heights}."
    else:
        heights = f"Heights above the floor: {_heights(rig, 0)}."
    return f"{scale} {first} and {second} are {apart_m.max():.2f} m apart. {heights}"


def floor_note(rig: Rig, with_heights: bool = False) -> Problem:
    if rig.up is None:
        return Problem("floor_not_set")
    return Problem("floor_set", heights=_heights(rig, 0) if with_heights else None)


def _heights(rig: Rig, ground_m: float) -> str:
    return ", ".join(
        f"{camera.name} {camera.position_m @ room.vertical(rig) - ground_m:.2f} m" for camera in rig
    )


def _of_board(checks: Checks) -> list[CalibrationFigure]:
    frames = f"{checks.held_out_frames} frame{'s' * (checks.held_out_frames != 1)} left out of the fit"
    several, worst = len(checks.cameras) > 1, verdict.worst_camera(checks)
    where = "through the room" if several else "across the picture"
    rows = [
        (
            "Held-out error",
            checks.held_out_mm,
            f"triangulated corners against a rigid board, in {frames}",
            verdict.SHAPE_IS_GOOD * checks.distance_m,
        ),
        (
            "One camera left out" if several else "Held-out error",
            worst.left_out_mm,
            f"{worst.name}, the worst, against the board as the others place it"
            if several
            else f"rays against a rigid board, in {frames}",
            verdict.DISAGREEMENT_IS_GOOD * worst.distance_m,
        ),
        (
            "Two halves",
            checks.halves_mm,
            f"between calibrations from each half of the recording, {where}",
            verdict.DISAGREEMENT_IS_GOOD * checks.distance_m,
        ),
        ("Expected at the board", checks.expected_at_board_mm, "from the calibration alone", np.nan),
        (
            "Expected in the room",
            checks.expected_mm,
            "the same, wherever most cameras see",
            verdict.EXPECTED_IS_GOOD * checks.distance_m,
        ),
    ]
    found = [CalibrationFigure(name, value, " mm", meaning, good) for name, value, meaning, good in rows]
    between = f"in azimuth, between {' and '.join(checks.azimuth_gap_between)}"
    return [*found, CalibrationFigure("Largest gap", checks.azimuth_gap_deg, "°", between)]


def _of_people(checks: PeopleChecks) -> list[CalibrationFigure]:
    halves, limbs = "between calibrations from each half of the recording", "from place to place in the room"
    rows: list[tuple[str, float, str, str] | tuple[str, float, str, str, float]] = [
        ("Two halves, cameras", checks.halves_deg, "°", f"{halves}: the worst camera's turn"),
        ("Two halves, joints", checks.halves_mm, " mm", "the same, in where the joints are put"),
        (
            "Change of limb length",
            100 * checks.limb_change,
            "%",
            limbs,
            100 * people_verdict.GOOD_LIMB_CHANGE,
        ),
        (
            "Expected turn",
            checks.expected_deg,
            "°",
            "of the worst camera against the others",
            people_verdict.GOOD_DEG,
        ),
        ("Expected in joints", checks.expected_mm, " mm", "from the calibration alone, where people were"),
        ("Expected in joint angles", checks.expected_joint_deg, "°", "the same, at knees and elbows"),
        (
            "Expected tilt of the floor",
            checks.floor_tilt_sd_deg,
            "°",
            "from the feet",
            people_verdict.GOOD_TILT_DEG,
        ),
    ]
    return [CalibrationFigure(*row) for row in rows]
