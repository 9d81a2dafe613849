"""Whether a calibration from a board can be used. docs/how-to/calibration.md lists these limits for users."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from calib_boards.unreadable import READABLE_SQUARE_PX
from rig.calibration.checks import CameraChecks, Checks
from rig.calibration.timing import timing_notes
from rig.errors import InputError
from rig.problems import Problem
from triangulate import Rig

Outcome = Literal["good", "limited", "failed"]
HEADLINES: dict[Outcome, str] = {
    "good": "Good",
    "limited": "Usable only where the board was",
    "failed": "Failed",
}
Finding = tuple[Outcome, Problem]
"""What a check found, with the best outcome that it leaves. A finding that is `good` is only a note."""

# These are the verdict's limits, set on the public recordings. The first five are RMS errors, in millimetres
# for each metre between camera and board.
SHAPE_IS_GOOD = 1.5  # Of held-out corners against a rigid board.
SHAPE_FAILS = 5.0  # Of the same.
EXPECTED_IS_GOOD = 2.0  # Of a position in the room, by the covariance.
DISAGREEMENT_IS_GOOD = 4.0  # Between the recording's two halves, or between one camera and the rest.
POSITION_FAILS = 10.0  # Of a position at the board, by the covariance or between one camera and the rest.
_LEAST_COVERAGE = 0.33  # The share of a picture that the board must visit for a good lens.
ENOUGH_SHARED_VIEWS = 12  # The frames that each camera must share with another for a good calibration.
_FOCAL_SD_FAILS = 0.05  # The SD of a focal length, as a share of it.
_MOTION_FAILS_DEG = 0.4  # A camera's turn during the recording.
_ZOOM_FAILS = 0.005  # The share by which a picture grew or shrank during the recording.


@dataclass(frozen=True)
class Tape:
    """A distance between two cameras' lenses, measured by hand."""

    first: str
    second: str
    metres: float

    def check_against(self, names: list[str]) -> None:
        if {self.first, self.second} - set(names) or self.first == self.second:
            raise InputError("tape_needs_two_cameras", cameras=names)
        if not 0.01 < self.metres < 100:
            raise InputError("tape_not_in_metres", metres=self.metres)

    def length_m(self, rig: Rig) -> float:
        return float(np.linalg.norm(rig[self.first].position_m - rig[self.second].position_m))

    def compare(self, rig: Rig, square_m: float) -> Finding:
        found_m, square_mm = self.length_m(rig), 1e3 * square_m
        both = Problem("tape_and_rig", ends=[self.first, self.second], rig_m=found_m, tape_m=self.metres)
        # A tape can't reach the optical centre, which lies somewhere inside each lens.
        if abs(found_m - self.metres) <= 0.02 + 0.005 * self.metres:
            return "good", Problem("scale_confirmed", both=both)
        fitting_mm = square_mm * self.metres / found_m
        return "failed", Problem("scale_wrong", both=both, square_mm=square_mm, fitting_mm=fitting_mm)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    problems: tuple[Problem, ...]
    """The findings that decided an outcome other than `good`."""
    notes: tuple[Problem, ...]
    evidence: str = "board"
    """Whether it rests on a `board` or on `people`."""

    @staticmethod
    def of(findings: Iterable[Finding], evidence: str = "board") -> "Verdict":
        found = list(findings)
        notes, limits, failures = (tuple(what for kind, what in found if kind == each) for each in HEADLINES)
        outcome: Outcome = "failed" if failures else "limited" if limits else "good"
        return Verdict(outcome, failures or limits, notes, evidence)

    @property
    def headline(self) -> str:
        return headline(self.outcome, self.evidence)


def headline(outcome: Outcome, evidence: str) -> str:
    return HEADLINES[outcome].replace("board was", "people were" if evidence == "people" else "board was")


def grade(value: float, good_up_to: float, fails_past: float) -> Outcome:
    """A figure that does not apply is NaN, and counts as good."""
    return "failed" if value > fails_past else "limited" if value > good_up_to else "good"


def judge(
    checks: Checks,
    rig: Rig,
    square_m: float,
    tape: Tape | None = None,
    backgrounds_turned_deg: Mapping[str, float] | None = None,
) -> Verdict:
    """`backgrounds_turned_deg` has the cameras whose view of the room turned during the recording."""
    found: list[Finding] = []
    if len(rig) > 1:
        found.append(tape.compare(rig, square_m) if tape else ("good", Problem("scale_unchecked")))
    for name, degrees in (turned := backgrounds_turned_deg or {}).items():
        # Cameras that all turned may be fixed to one bar, and carried around the board.
        outcome = grade(degrees, -np.inf, _MOTION_FAILS_DEG if len(turned) < len(rig) else np.inf)
        found.append((outcome, Problem("background_turned_meanwhile", camera=name, degrees=degrees)))
    found += _errors(checks) if checks.held_out_frames else [("failed", Problem("no_frames_to_hold_out"))]
    notes = timing_notes(rig)
    if stretch := checks.stretch:
        sides_mm = [1e3 * square_m, 1e3 * square_m * (1 + stretch)]
        notes.append(Problem("print_stretched", share=abs(stretch), tall=stretch > 0, sides_mm=sides_mm))
    if checks.bow_mm:
        notes.append(Problem("board_bowed", bow_mm=checks.bow_mm))
    found += [("good", note) for note in notes]
    return Verdict.of(found)


def worst_camera(checks: Checks) -> CameraChecks:
    return max(checks.cameras, key=lambda camera: np.nan_to_num(camera.left_out_mm / camera.distance_m))


def _errors(checks: Checks) -> Iterator[Finding]:
    """The likely causes come first, and then the errors that were measured."""
    several, worst, distance_m = len(checks.cameras) > 1, worst_camera(checks), checks.distance_m
    causes = [*_changes(checks), *filter(None, (_weakness(camera, several) for camera in checks.cameras))]
    yield from causes
    if vague := [camera.name for camera in checks.cameras if camera.focal_sd > _FOCAL_SD_FAILS]:
        yield "failed", Problem("focal_open_by_board", cameras=vague)
    misfit = Problem("lens_misses_board", miss_mm=worst.left_out_mm)
    if several:
        misfit = Problem("cameras_disagree_on_board", camera=worst.name, miss_mm=worst.left_out_mm)
    left_out, shape = worst.left_out_mm / worst.distance_m, checks.held_out_mm / distance_m
    if not left_out <= POSITION_FAILS or shape > SHAPE_FAILS:
        yield "failed", misfit
    elif checks.expected_at_board_mm > POSITION_FAILS * distance_m:
        yield "failed", Problem("uncertain_at_board", error_mm=checks.expected_at_board_mm)
    elif not causes and (left_out > DISAGREEMENT_IS_GOOD or shape > SHAPE_IS_GOOD):
        yield "limited", misfit
    expected, halves = checks.expected_mm / distance_m, checks.halves_mm / distance_m
    if expected > EXPECTED_IS_GOOD or not halves <= DISAGREEMENT_IS_GOOD:
        error_mm = np.fmax(checks.expected_mm, checks.halves_mm)
        yield "limited", Problem("uncertain_away_from_board", error_mm=error_mm, several=several)


def _changes(checks: Checks) -> Iterator[Finding]:
    """The cameras that zoomed or moved. A zoom also looks like a movement, so it is named in its place."""
    zooms = {camera.name: camera.zoomed for camera in checks.cameras if camera.zoomed}
    for name, share in zooms.items():
        zoomed = Problem("zoomed_during_board", camera=name, share=abs(share), inward=share > 0)
        yield grade(abs(share), 0, _ZOOM_FAILS), zoomed
    failing = any(camera.turned_deg > _MOTION_FAILS_DEG for camera in checks.cameras)
    if zooms and (not failing or max(map(abs, zooms.values())) > _ZOOM_FAILS):
        return
    turns = {c.name: c.turned_deg for c in checks.cameras if c.turned_deg > _MOTION_FAILS_DEG * failing}
    suspects = [[name] for name in turns]
    if len(turns) == len(checks.cameras):
        # Of two, either may have moved. When more all seem to, other checks name the true cause.
        suspects = [list(turns)] if len(turns) == 2 else []
    for names in suspects:
        moved = Problem("moved_during_board", cameras=names, degrees=max(turns[name] for name in names))
        yield "failed" if failing else "limited", moved


def _weakness(camera: CameraChecks, several: bool) -> Finding | None:
    name, small = camera.name, None
    if camera.square_px < 0.8 * READABLE_SQUARE_PX:
        small = Problem("squares_small_there", square_px=camera.square_px)
    if several and (camera.shared_views < ENOUGH_SHARED_VIEWS or np.isnan(camera.left_out_mm)):
        return "limited", Problem("camera_weakly_tied", camera=name, frames=camera.shared_views, small=small)
    if (share := camera.coverage) < _LEAST_COVERAGE and not camera.lens_given:
        sides = camera.unvisited
        return "limited", Problem("picture_unvisited", camera=name, share=share, sides=sides, small=small)
    return None
