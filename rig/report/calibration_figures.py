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
    """How it was measured, as a phrase."""
    explanation: str
    """What it tells a technician, as a sentence."""
    good: float = np.nan
    """The most that a good calibration has. A figure with none only informs."""
    usable: float = np.nan
    """Past this the calibration fails. A figure with none can only limit it."""

    @property
    def missed(self) -> bool:
        return self.value > self.good

    @property
    def text(self) -> str:
        return self._shown(self.value)

    @property
    def limit(self) -> str:
        return self._shown(self.good) if np.isfinite(self.good) else ""

    @property
    def failing_limit(self) -> str:
        return self._shown(self.usable) if np.isfinite(self.usable) else ""

    def stored(self) -> list[str]:
        """For the console, as the verdict judged it. All are texts: older TOML allows no mixed list."""
        return [self.name, self.text, self.limit, self.explanation, "missed" * bool(self.missed)]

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
    distance_m = checks.distance_m
    return [
        CalibrationFigure(
            "Held-out error",
            checks.held_out_mm,
            " mm",
            f"triangulated corners against a rigid board, in {frames}",
            "How far a board that was not fitted looks bent.",
            verdict.SHAPE_IS_GOOD * distance_m,
            verdict.SHAPE_FAILS * distance_m,
        ),
        CalibrationFigure(
            "One camera left out" if several else "Held-out error",
            worst.left_out_mm,
            " mm",
            f"{worst.name}, the worst, against the board as the others place it"
            if several
            else f"rays against a rigid board, in {frames}",
            f"How far {worst.name}, the worst, differs from the rest."
            if several
            else "How far the lens misses a board that was not fitted.",
            verdict.DISAGREEMENT_IS_GOOD * worst.distance_m,
            verdict.POSITION_FAILS * worst.distance_m,
        ),
        CalibrationFigure(
            "Two halves",
            checks.halves_mm,
            " mm",
            f"between calibrations from each half of the recording, {where}",
            "How far the two halves of the recording disagree.",
            verdict.DISAGREEMENT_IS_GOOD * distance_m,
        ),
        CalibrationFigure(
            "Expected at the board",
            checks.expected_at_board_mm,
            " mm",
            "from the calibration alone",
            "The likely error where the board was waved.",
            verdict.POSITION_FAILS * distance_m,
            verdict.POSITION_FAILS * distance_m,
        ),
        CalibrationFigure(
            "Expected in the room",
            checks.expected_mm,
            " mm",
            "the same, wherever most cameras see",
            "The likely error anywhere that cameras share.",
            verdict.EXPECTED_IS_GOOD * distance_m,
        ),
        CalibrationFigure(
            "Largest gap",
            checks.azimuth_gap_deg,
            "°",
            f"in azimuth, between {' and '.join(checks.azimuth_gap_between)}",
            "The widest side with no camera, from which a limb is most easily hidden.",
        ),
    ]


def _of_people(checks: PeopleChecks) -> list[CalibrationFigure]:
    return [
        CalibrationFigure(
            "Two halves, cameras",
            checks.halves_deg,
            "°",
            "between calibrations from each half of the recording: the worst camera's turn",
            "How far the two halves of the recording disagree on a camera's aim.",
        ),
        CalibrationFigure(
            "Two halves, joints",
            checks.halves_mm,
            " mm",
            "the same, in where the joints are put",
            "How far they disagree on a joint's place.",
        ),
        CalibrationFigure(
            "Change of limb length",
            100 * checks.limb_change,
            "%",
            "from place to place in the room",
            "A limb should measure the same wherever the person stands.",
            100 * people_verdict.GOOD_LIMB_CHANGE,
            100 * people_verdict.LIMB_CHANGE_FAILS,
        ),
        CalibrationFigure(
            "Expected turn",
            checks.expected_deg,
            "°",
            "of the worst camera against the others",
            "The likely error of a camera's aim. Joint angles err by about half of it.",
            people_verdict.GOOD_DEG,
            people_verdict.FAILS_DEG,
        ),
        CalibrationFigure(
            "Expected in joints",
            checks.expected_mm,
            " mm",
            "from the calibration alone, where people were",
            "The likely error that this gives a joint's place.",
        ),
        CalibrationFigure(
            "Expected in joint angles",
            checks.expected_joint_deg,
            "°",
            "the same, at knees and elbows",
            "The likely error that this gives a joint's angle.",
        ),
        CalibrationFigure(
            "Expected tilt of the floor",
            checks.floor_tilt_sd_deg,
            "°",
            "from the feet",
            "The likely error of the vertical, which trunk and pelvis angles share.",
            people_verdict.GOOD_TILT_DEG,
        ),
    ]
