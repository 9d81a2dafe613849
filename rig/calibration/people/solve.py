"""A whole rig from people, or one camera of a rig again, with the evidence of how right it is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rig.calibration import floor
from rig.calibration.held_out import first_half
from rig.calibration.people import checks, world
from rig.calibration.people.checks import PeopleChecks
from rig.calibration.people.crowd import FEWEST_BODIES, MOST_BODIES, Crowd
from rig.calibration.people.placing import PeopleFootage, Placed, place_cameras, unknowns, with_camera
from rig.calibration.people.verdict import judge_people
from rig.calibration.refit import movement_text
from rig.calibration.verdict import Finding, Tape, Verdict
from rig.errors import InputError, RigError
from rig.problems import Problem
from rig.progress import Progress, silent
from rig.sync.instants import SAMPLE_SIZE
from rig.sync.synchronise import synchronise
from triangulate import Bools, Floats, Rig
from triangulate.parameters import LAG, POSE
from triangulate.point_scene import UNKNOWNS
from triangulate.uncertainty import anchored

# In metres: the range of statures from a toddler's to a giant's. A scale that gives another is wrong.
_POSSIBLE_HEIGHT_M = 0.6, 2.4
# The SD of a stature that is estimated from the joints, as a share of it. People differ so much in build.
_HEIGHT_SD = 0.04


@dataclass(frozen=True, eq=False)
class PeopleCalibration:
    rig: Rig
    checks: PeopleChecks
    verdict: Verdict
    crowd: Crowd
    """The bodies that it was fitted to."""
    scale_from: str
    """Where the scale is from, in words."""
    made: str = ""
    """When it was filmed, where the recording tells."""
    optics: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By camera, the lens, zoom and orientation with which a phone filmed it."""


def from_people(
    source: PeopleFootage, tape: Tape | None, height_m: float | None, progress: Progress = silent
) -> PeopleCalibration:
    """The scale is the tape's or, without one, that at which the best seen person is `height_m` tall."""
    _check_people(source)
    if tape is None:
        world.check_measurable(next(iter(source.keypoints.values())).skeleton)
    progress("Placing the cameras", 0, 3)
    placed = place_cameras(source)
    progress("Placing the cameras", 1, 3)
    placed, everyone = _settled(placed, source, unknowns(placed.rig, source))
    statures = world.statures(placed.rig, everyone)
    if tape:
        factor, scale_from = tape.metres / tape.length_m(placed.rig), "the tape"
    elif height_m and statures:
        statures = _whose_height_first(statures, height_m)
        factor, scale_from = height_m / statures[0][0], f"a height of {height_m:g} m"
    else:
        raise RigError("nobody_seen_whole")
    rig, crowd = world.scaled(placed.rig, factor), everyone.thinned(placed.rig, MOST_BODIES)
    if ground := world.floor_under(rig, crowd):
        rig = floor.on_floor(rig, ground.world_from_floor)
    progress("Placing the cameras", 2, 3)
    rig, figures = _judged(replace(placed, rig=rig), source, crowd, everyone, unknowns(rig, source))
    figures = replace(figures, floor_tilt_sd_deg=ground.tilt_sd_deg if ground else np.nan)
    pixels = crowd.pixels[:, :, crowd.skeleton.matched].reshape(len(rig), -1, 2)
    points_m = rig.triangulate(pixels)
    rig = anchored(rig, np.nan_to_num(points_m), np.isfinite(pixels[..., 0] + points_m[:, 0]))
    findings = _on_scale([(height * factor, seconds) for height, seconds in statures], tape, height_m)
    progress("Placing the cameras", 3, 3)
    return PeopleCalibration(rig, figures, judge_people(figures, findings), crowd, scale_from)


def refit_from_people(rig: Rig, name: str, source: PeopleFootage) -> PeopleCalibration:
    """The other cameras, and so the world's axes and scale, stay exactly as they are."""
    _check_people(source)
    if len(rig) < 3:
        raise InputError("people_refit_needs_two_others", camera=name)
    sound = rig.select(other for other in rig.names if other != name)
    given_s = {other: seconds for other, seconds in source.offsets_s.items() if other != name}
    keypoints = {other: source.keypoints[other] for other in sound.names}
    seen = synchronise(keypoints, sound, given_s, shared_clock=len(given_s) == len(sound))
    seen.check_in_step()
    others = Placed(sound, np.array([seen.clocks[other].offset_s for other in sound.names]))
    if (placed := with_camera(others, name, source)) is None:
        raise RigError("cameras_unplaced", cameras=[name])
    placed, free = placed.in_order(rig.names), np.zeros((len(rig), UNKNOWNS), bool)
    free[rig.names.index(name), POSE] = free[1:, LAG] = True
    placed, everyone = _settled(placed, source, free, rig.positions_m)
    crowd = everyone.thinned(placed.rig, MOST_BODIES)
    fitted, figures = _judged(placed, source, crowd, everyone, free, rig.positions_m)
    verdict = judge_people(figures, [("good", movement_text(rig[name], fitted[name]))])
    return PeopleCalibration(replace(fitted, up=rig.up), figures, verdict, crowd, "the other cameras")


def _check_people(source: PeopleFootage) -> None:
    if len(source.keypoints) < 2:
        raise InputError("people_need_two_cameras")
    if empty := [name for name, seen in source.sightings.items() if len(seen.bodies.frame) < 2]:
        raise RigError("cameras_unplaced", cameras=empty)


def _settled(
    placed: Placed, source: PeopleFootage, free: Bools, earlier_m: Floats | None = None
) -> tuple[Placed, Crowd]:
    """Who is who depends on the cameras and their clocks, so people are matched again after a fit."""

    def matched(placed: Placed) -> Crowd:
        crowd = placed.crowd(source)
        if (rare := crowd.seen.sum(axis=1) < FEWEST_BODIES).any():
            raise RigError("cameras_unplaced", cameras=np.array(placed.rig.names)[rare])
        return crowd

    placed = placed.refined(matched(placed).thinned(placed.rig, MOST_BODIES), free, earlier_m)
    return placed, matched(placed)


def _judged(
    placed: Placed,
    source: PeopleFootage,
    crowd: Crowd,
    everyone: Crowd,
    free: Bools,
    earlier_m: Floats | None = None,
) -> tuple[Rig, PeopleChecks]:
    """The last fit. Its covariance is widened by as much as the halves disagree beyond it."""
    whole = placed.refined(crowd, free, earlier_m)
    rig, early = whole.rig, first_half(crowd.seen, len(crowd))
    first, second = (placed.refined(crowd.only(half), free, earlier_m).rig for half in (early, ~early))
    sample = crowd.thinned(rig, SAMPLE_SIZE)
    halves = checks.difference(rig, sample, [(first, second)])
    expected = checks.expected_difference(rig, sample)
    # Independent halves differ by twice the error of the whole.
    wider = max(1.0, halves.rotation_deg / 2 / expected.rotation_deg)
    assert rig.covariance is not None
    rig = replace(rig, covariance=rig.covariance * wider**2)
    return rig, PeopleChecks(
        len(np.unique(everyone.person)),
        checks.spots(rig, crowd),
        halves.rotation_deg,
        halves.position_mm,
        wider * expected.rotation_deg,
        wider * expected.position_mm,
        wider * expected.joint_deg,
        *checks.limb_change(rig, everyone),
        np.nan,
        checks.camera_checks(rig, everyone, whole.offsets_s, [name in source.lenses for name in rig.names]),
    )


def _whose_height_first(statures: list[tuple[float, float]], height_m: float) -> list[tuple[float, float]]:
    """The height is the best seen person's, unless that makes a giant of someone else, who then has it."""
    tallest = max(stature for stature in statures if stature[1] >= statures[0][1] / 2)
    if tallest[0] * height_m / statures[0][0] < _POSSIBLE_HEIGHT_M[1]:
        return statures
    return [tallest, *(stature for stature in statures if stature is not tallest)]


def _on_scale(
    statures: list[tuple[float, float]], tape: Tape | None, height_m: float | None
) -> Iterator[Finding]:
    if not statures:
        return
    (found_m, seconds), *others = statures
    if tape:
        found = Problem("height_by_tape", height_m=found_m)
        agrees = height_m is None or abs(found_m / height_m - 1) < 2 * _HEIGHT_SD
        possible = agrees and _POSSIBLE_HEIGHT_M[0] < found_m < _POSSIBLE_HEIGHT_M[1]
        yield ("good", found) if possible else ("failed", Problem("height_contradicts_tape", found=found))
        return
    yield "good", Problem("scale_from_height", share=_HEIGHT_SD)
    if rivals_m := [m for m, seen_s in others if seen_s > seconds / 2 and abs(m / found_m - 1) > _HEIGHT_SD]:
        yield "limited", Problem("whose_height", heights_m=rivals_m[:5])
