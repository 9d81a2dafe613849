"""Whether a calibration from people can be used. docs/how-to/calibration.md lists these limits for users."""

from collections.abc import Iterable, Iterator

import numpy as np

from rig.association.detector import DETECTOR_ERROR
from rig.calibration.people.checks import PeopleChecks
from rig.calibration.synchronisation import starts_of
from rig.calibration.verdict import Finding, Verdict, grade
from rig.problems import Problem

# These are the verdict's limits, set on the public recordings and on simulated walks.
GOOD_DEG = 0.8  # The expected turn of the worst camera, which moves joint angles by about half as much.
FAILS_DEG = 5.0  # The same turn.
GOOD_LIMB_CHANGE = 0.02  # The share by which limbs change their length from place to place.
LIMB_CHANGE_FAILS = 0.06  # The same share.
_FOCAL_SD_FAILS = 0.2  # The SD of a focal length, as a share of it.
_FEWEST_SPOTS = 5  # The places, half a metre apart, at which a good calibration has seen people.
GOOD_TILT_DEG = 1.0  # The SD of the floor's tilt.


def judge_people(checks: PeopleChecks, found: Iterable[Finding]) -> Verdict:
    """`found` has what is known already, as of the scale."""
    return Verdict.of([*found, *_findings(checks)], "people")


def _findings(checks: PeopleChecks) -> Iterator[Finding]:
    cameras, walk = checks.cameras, Problem("film_a_walk")
    if misfits := [camera.name for camera in cameras if not camera.residual <= 2 * DETECTOR_ERROR]:
        yield "failed", Problem("people_misfit", cameras=misfits)
    if vague := [camera.name for camera in cameras if camera.focal_sd > _FOCAL_SD_FAILS]:
        yield "failed", Problem("focal_open_by_people", cameras=vague, walk=walk)
    if on_one_spot := checks.spots < _FEWEST_SPOTS:
        yield "limited", Problem("people_on_one_spot", walk=walk)
    degrees, joint_deg = checks.expected_deg, np.nan_to_num(checks.expected_joint_deg)
    effect = Problem("turn_and_effect", degrees=degrees, mm=checks.expected_mm, joint_deg=joint_deg)
    if (outcome := grade(np.nan_to_num(degrees, nan=np.inf), GOOD_DEG, FAILS_DEG)) == "good":
        yield outcome, Problem("expected_turn", effect=effect)
    else:
        walk_is_said = on_one_spot and outcome == "limited"
        yield outcome, Problem("large_expected_turn", effect=effect, walk=None if walk_is_said else walk)
    if (outcome := grade(checks.limb_change, GOOD_LIMB_CHANGE, LIMB_CHANGE_FAILS)) != "good":
        yield outcome, Problem("limbs_change_length", share=checks.limb_change)
    if checks.floor_tilt_sd_deg > GOOD_TILT_DEG:
        yield "limited", Problem("floor_tilt_open", degrees=2 * checks.floor_tilt_sd_deg)
    if each := [
        Problem("share_of_camera", camera=c.name, share=c.focal_sd) for c in cameras if not c.lens_given
    ]:
        yield "good", Problem("focals_from_people", each=each)
    if np.round(late_s := [camera.started_late_s for camera in cameras], 1).any():
        yield "good", Problem("starts_from_people", each=starts_of([c.name for c in cameras], late_s))
