"""Which of the adjuster's corrections the evidence supports, and how wrong the clocks may still be.

Each kind of correction is put to Wald's χ² test. One that is not significant is set to zero, so a sound
recording is left as it is. The error that such a choice may leave counts in the clock's SD.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rig.model.clock import Clock
from rig.signal.gaussian import SIGNIFICANT_SDS, Gaussian
from rig.signal.sampling import rate_of
from rig.sync.adjustment import DRIFT, JUMPS, OFFSET, SWEEP, delay_terms
from triangulate import Floats, Timing

# In SDs: a hypothesis that has no claim to be true beforehand is kept only if the estimate lies this near.
# Keeping it then adds no more error than the estimate has already.
_NEAR_SDS = 1.0
# The error of a readout that was never measured. Rolling shutters take 10 to 33 ms, and others none.
_UNKNOWN_READOUT_SD_S = 0.015
# In frames: the least change of a readout that matters. At 30 Hz it shifts no row by over 2 ms.
_LEAST_READOUT_FRAMES = 0.1


def decide(
    found: Gaussian, rough: Mapping[str, Clock], expected: Mapping[str, Clock], times_s: Mapping[str, Floats]
) -> dict[str, Clock]:
    """The `rough` clocks, with the corrections that were `found`. The first `expected` is the reference."""
    frames_s = [1 / (rate_of(time_s) or 1) for time_s in times_s.values()]
    chosen = _with_readouts(found, list(rough.values()), frames_s)
    for camera, clock in enumerate(rough.values()):
        chosen = _with_drift_and_jumps(chosen, camera, clock, frames_s[camera])
    chosen = _with_offsets(chosen, rough, expected, frames_s)
    clocks, middles = {}, np.zeros((len(rough), *found.mean.shape))
    for camera, (name, clock) in enumerate(rough.items()):
        before = [clock.offset_s, *clock.shutter.sweep_s, clock.drift, *(jump.size_s for jump in clock.jumps)]
        after = (before + chosen.mean[camera, : len(before)]).round(9) + 0.0
        offset_s, _, _, drift, *sizes_s = after.tolist()
        jumps = tuple(jump._replace(size_s=s) for jump, s in zip(clock.jumps, sizes_s, strict=True) if s)
        if not (prior := expected.get(name)) or abs(offset_s - prior.offset_s) > 1e-8:
            prior = Clock(offset_s, "motion", sd_s=np.inf)
        shutter = _shutter(clock.shutter, camera, found, chosen)
        clocks[name] = Clock(offset_s, prior.source, drift, jumps, prior.sd_s, shutter)
        terms = delay_terms(clock, times_s[name], found.mean.shape[1])
        middles[camera, camera] = terms.sum(axis=0) / max(len(terms), 1)
    return _with_sds(clocks, next(iter(expected)), middles, found, chosen)


def _with_readouts(found: Gaussian, rough: Sequence[Clock], frames_s: Sequence[float]) -> Gaussian:
    """No readout is changed if any would outlast its frame, since an error of the calibration does that."""
    unchanged = [(found.axis(camera, term), 0.0) for camera in range(len(rough)) for term in SWEEP]
    readouts_s = np.hypot(*(found.mean[:, SWEEP] + [clock.shutter.sweep_s for clock in rough]).T)
    sds_s = np.reshape([found.sd(axis) for axis, _ in unchanged], (-1, 2)).max(axis=1)
    possible = (readouts_s - _NEAR_SDS * sds_s < frames_s).all()
    matters = (np.hypot(*found.mean[:, SWEEP].T) > _LEAST_READOUT_FRAMES * np.array(frames_s)).any()
    return found.unless_ruled_out(unchanged, SIGNIFICANT_SDS if possible and matters else np.inf)


def _with_drift_and_jumps(found: Gaussian, camera: int, clock: Clock, frame_s: float) -> Gaussian:
    # A camera that has dropped frames is no sound one, so it is not presumed to be free of drift.
    sds = _NEAR_SDS if clock.jumps else SIGNIFICANT_SDS
    steady = found.unless_ruled_out([(found.axis(camera, DRIFT), -clock.drift)], sds)
    # Jumps of a part of a frame can stand in for a drift, so no drift must also fit with whole jumps.
    if steady.rules_out(_whole_jumps(steady, camera, clock, frame_s), SIGNIFICANT_SDS):
        steady = found
    return steady.given_all(_whole_jumps(steady, camera, clock, frame_s))


def _with_offsets(
    found: Gaussian, rough: Mapping[str, Clock], expected: Mapping[str, Clock], frames_s: Sequence[float]
) -> Gaussian:
    """The cameras are tried as expected or on one trigger; then as whole frames apart, like cut videos."""
    together, whole, reference = [], [], next(iter(expected.values()))
    for camera, (name, clock) in enumerate(rough.items()):
        axis, start_s = found.axis(camera, OFFSET), expected.get(name, reference).offset_s - clock.offset_s
        frames = 0 if name in expected else round((found.value(axis) - start_s) / frames_s[camera])
        together.append((axis, start_s))
        whole.append((axis, start_s + frames * frames_s[camera]))
    if not found.rules_out(together, SIGNIFICANT_SDS):
        return found.given_all(together)
    drifting = (found.mean[:, DRIFT] + [clock.drift for clock in rough.values()]).round(9).any()
    return found if drifting else found.unless_ruled_out(whole, _NEAR_SDS)


def _with_sds(
    clocks: Mapping[str, Clock], first: str, middles: Floats, found: Gaussian, chosen: Gaussian
) -> dict[str, Clock]:
    """The clocks, with the RMS error of the time in the recording's middle, whose axes are `middles`.

    An error that all cameras share spoils no angle. So errors count from the reference only while it is
    about as well tied to the others as any camera is.
    """
    axes = dict(zip(clocks, middles, strict=True))
    ties_s = {name: np.median([found.sd(axis - other) for other in middles]) for name, axis in axes.items()}
    anchor = first if ties_s[first] <= 2 * min(ties_s.values()) else min(ties_s, key=ties_s.__getitem__)
    timed = {}
    for name, clock in clocks.items():
        apart, prior_sd_s = axes[name] - axes[anchor], max(clock.sd_s, clocks[anchor].sd_s)
        timed[name] = replace(clock, sd_s=found.error(apart, chosen.value(apart), prior_sd_s))
    return timed


def _whole_jumps(found: Gaussian, camera: int, clock: Clock, frame_s: float) -> list[tuple[Floats, float]]:
    """The corrections that make each jump a whole number of frames, given those before it."""
    values = []
    for term, jump in enumerate(clock.jumps, JUMPS):
        found = found.unless_ruled_out([(axis := found.axis(camera, term), -jump.size_s)], SIGNIFICANT_SDS)
        values.append((axis, round((jump.size_s + found.value(axis)) / frame_s) * frame_s - jump.size_s))
        found = found.given(*values[-1])
    return values


def _shutter(before: Timing, camera: int, found: Gaussian, chosen: Gaussian) -> Timing:
    axes = [found.axis(camera, term) for term in SWEEP]
    changes_s = [round(chosen.value(axis), 9) for axis in axes]
    prior_sd_s = _UNKNOWN_READOUT_SD_S if before.readout_sd_s is None else before.readout_sd_s
    sd_s = max(found.error(a, chosen.value(a), np.inf if any(changes_s) else prior_sd_s) for a in axes)
    across_s, down_s = np.add(before.sweep_s, changes_s).tolist()
    return replace(before, sweep_s=(across_s, down_s), readout_sd_s=sd_s)
