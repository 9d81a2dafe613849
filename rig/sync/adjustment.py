"""Clocks to a fraction of a frame, by bundle adjustment on people's joints with the cameras held still.

A camera that exposes late shows each joint further along its track, by the joint's velocity times the
delay. The delay is linear in the clock's unknowns: its offset, its readout across and down the picture, its
drift, and the size of each jump. In each window, each camera has its own constant bias for each joint. That
absorbs what the detector and the calibration get wrong, so only changes of velocity tell the time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rig.association.main_people import main_joints, main_people
from rig.association.resampling import at_instants
from rig.model.clock import MOST_DRIFT, Clock
from rig.model.motion import Keypoints
from rig.signal.gaussian import SIGNIFICANT_SDS, Gaussian
from rig.sync.instants import common_instants, on_clock
from rig.sync.observations import observations
from rig.sync.pairs import CameraPairs
from rig.sync.search import LONGEST_LATENCY_S
from triangulate import Bools, Floats, Rig, Timing
from triangulate.bundle import adjust
from triangulate.parameters import LAG
from triangulate.point_scene import PointScene

OFFSET, SWEEP, DRIFT, JUMPS = 0, [1, 2], 3, 4
"""The indices of the corrections to a rough clock. The readout's sweep has two, and each jump has one."""
# The prior of a readout's correction, about a usual readout. At 15 ms it shrank the long ones.
_SWEEP_SD_S = 0.02
# The prior of an offset's or a jump's correction. It only keeps the solve bounded.
_OFFSET_SD_S = LONGEST_LATENCY_S / SIGNIFICANT_SDS
# A window has at most this many instants. At 30 Hz that holds a slow movement there and back.
_MOST_INSTANTS = 240
# The adjuster reads at most this many windows, summed over up to six cameras. It bounds a long trial's time.
_MOST_WINDOWS = 48
# A detector errs alike whenever a pose recurs, so no trial counts as more independent windows than this.
# Without that limit, five simulated minutes were given false drifts.
_MOST_INDEPENDENT_WINDOWS = 4
# The views are read again at most this many times, which bounds the work where corrections don't settle.
_MOST_ROUNDS = 5
# In a shorter trial a real drift is slight, and a calibration's error along one walk would pass for one.
_SHORTEST_DRIFTING_S = 10.0
# A part of a detector's error follows the velocity as a delay does, and never averages out. In OpenPose and
# BlazePose it amounts to about this many seconds for each pixel of noise.
_SYSTEMATIC_S_PER_PX = 0.0008


def delay_terms(clock: Clock, time_s: Floats, count: int) -> Floats:
    """(time, count): the delay of the picture's middle, at a camera's own times, for one of each unknown."""
    terms = np.zeros((len(time_s), count))
    terms[:, OFFSET], terms[:, DRIFT] = 1, time_s
    for column, jump in enumerate(clock.jumps, JUMPS):
        terms[:, column] = time_s >= jump.at_s
    return terms


def liveliest_windows_s(
    pairs: CameraPairs, times_s: Mapping[str, Floats], rough: Mapping[str, Clock], first: str
) -> Floats:
    """(window, instant): all of a short trial, the liveliest parts of a long one, and none of a still one."""
    if all(map(pairs.is_still, rough)):
        return np.empty((0, 0))
    body = pairs.bodies[first][0]
    instants_s = common_instants([rough[name](pairs.times_s.get(name, t)) for name, t in times_s.items()])
    count = -(-len(instants_s) // _MOST_INSTANTS)
    windows_s = instants_s[: len(instants_s) // count * count].reshape(count, -1)
    rays = body.rays.take(np.searchsorted(rough[first](body.time_s), windows_s[:, ::8]), axis=0, mode="clip")
    movement = np.nansum(np.abs(np.diff(rays, axis=1)), axis=(1, 2, 3))
    parts = np.array_split(np.arange(count), min(count, _MOST_WINDOWS // min(len(rough), 6)))
    return np.asarray(windows_s[[part[movement[part].argmax()] for part in parts]])


def adjust_clocks(
    rig: Rig,
    keypoints: Sequence[Keypoints],
    rough: Mapping[str, Clock],
    windows_s: Floats,
    first: str,
    shared_clock: bool,
) -> Gaussian:
    """The corrections, (camera, unknown), from the joints in these windows. `first` is the reference.

    The views are read again at the corrected times until the corrections settle.
    """
    clocks, at_s = list(rough.values()), windows_s.ravel()
    unknowns = np.arange(JUMPS + max(len(clock.jumps) for clock in clocks))
    free = unknowns < [[JUMPS + len(clock.jumps)] for clock in clocks]
    long = not shared_clock and len(at_s) > 0 and np.ptp(at_s) > _SHORTEST_DRIFTING_S
    free[:, DRIFT] = [long or clock.drift != 0 for clock in clocks]
    free[rig.names.index(first), [OFFSET, DRIFT]] = False
    priors = np.array([_OFFSET_SD_S, _SWEEP_SD_S, _SWEEP_SD_S, MOST_DRIFT, _OFFSET_SD_S])
    sd = np.tile(priors.take(unknowns, mode="clip"), (len(rig), 1))
    found = Gaussian(np.zeros(free.shape), np.diag((sd * free).ravel() ** 2))
    if windows_s.shape[1] < 8:
        return found
    # The adjuster would pull an assumed clock to whatever fits nearby, so such a camera gives it no views.
    views = [
        on_clock(main_joints(view.rows(slice(0)) if clock.source == "assumed" else view), clock)
        for view, clock in zip(keypoints, clocks, strict=True)
    ]
    terms = np.array([delay_terms(clock, clock.own_time_s(at_s), len(unknowns)) for clock in clocks])
    for _ in range(_MOST_ROUNDS):
        sweeps_s = [clock.shutter.sweep_s for clock in clocks] + found.mean[:, SWEEP]
        cameras = rig.with_timings(Timing(sweep_s=(across_s, down_s)) for across_s, down_s in sweeps_s)
        instants_s = at_s - np.einsum("cit,ct->ci", terms, found.mean)
        seen = [at_instants(*each) for each in zip(views, instants_s, cameras, strict=True)]
        if not (better := _adjusted(rig, seen, windows_s, terms, found.mean, sd, free)):
            break
        steps, found = np.abs(better.mean - found.mean).ravel(), better
        if (3 * steps <= np.sqrt(found.covariance.diagonal())).all():
            break
    # A camera that has been knocked gives the adjuster no views, but the coarse search may have timed it.
    # Its offset still has its prior; or, if it is the reference, the others' offsets share their priors.
    untimed_s = _OFFSET_SD_S / np.sqrt(len(rig))
    for camera, clock in enumerate(clocks):
        axis = found.axis(camera, OFFSET)
        if clock.source == "motion" and found.sd(axis) > max(untimed_s, clock.sd_s):
            found = found.given(axis, 0.0, clock.sd_s)
    return found


def _adjusted(
    rig: Rig,
    seen: Sequence[Keypoints],
    windows_s: Floats,
    terms: Floats,
    so_far: Floats,
    sd: Floats,
    free: Bools,
) -> Gaussian | None:
    """One solve, of views that were read with the corrections `so_far`."""
    people, their_terms = [], []
    for start, instants_s in zip(range(0, windows_s.size, windows_s.shape[1]), windows_s, strict=True):
        frames = slice(start, start + len(instants_s))
        for person in main_people(rig, [replace(view.during(frames), time_s=instants_s) for view in seen]):
            people.append(person)
            their_terms.append(terms[:, frames, None].repeat(person.shape[2], axis=2))
    if not people:
        return None
    pixels, terms = np.concatenate(people, axis=2), np.concatenate(their_terms, axis=2)
    terms[..., SWEEP] = [c.lens.from_middle(own) for c, own in zip(rig, pixels, strict=True)]
    if not (observed := observations(rig, pixels, float(windows_s[0, 1] - windows_s[0, 0]), terms, so_far)):
        return None
    views, bias, variance_factor = observed
    variance_factor *= max(len(windows_s) / _MOST_INDEPENDENT_WINDOWS, 1)
    scene = replace(PointScene.of(rig, views), clocks=so_far, clock_sd=sd, bias=bias, first_unknown=LAG)
    with_cameras = np.pad(free, [(0, 0), (LAG, 0)])
    done = adjust(scene, views, with_cameras, variance_factor, iterations=8, least_gain=0.3)
    # The noise is known from the residuals already, and a camera without views must keep its whole prior.
    covariance = done.covariance[:, LAG:, :, LAG:].reshape(free.size, -1) / done.variance_factor
    systematic_s = _SYSTEMATIC_S_PER_PX * np.median(views.sd_px[views.seen]) * free
    systematic_s[:, DRIFT:] = 0
    return Gaussian(done.scene.clocks, covariance + np.diag(systematic_s.ravel() ** 2))
