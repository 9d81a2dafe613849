"""Each camera's latency and readout, from the solve for a board."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rig.calibration.start import Start
from rig.calibration.tracks import Footage
from rig.problems import Problem
from rig.signal.gaussian import SIGNIFICANT_SDS
from triangulate import Bools, Floats, Rig, Timing
from triangulate.bundle import Adjusted
from triangulate.planar import with_boards
from triangulate.scene import TIMING, Scene

# In seconds: a figure with a greater SD was not measured, as when the board hardly moved. It is half of the
# shortest usual readout.
_MOST_SD_S = 0.008
# In seconds: the least SD that is stated. Interpolating the board's track errs by as much in simulation.
_LEAST_SD_S = 0.0004
# As a share of the frame period: a picture that lags by more is clearly nearer the next frame than its own.
_NEARER_THE_NEXT = 2 / 3


def in_step(footage: Footage, first: Start) -> Start:
    """The start with its long lags put into the times, so that pictures of one instant share a frame.

    A camera that is about half a frame late is as near to one frame as to the next, and is left where it is.
    """
    steps_s = np.array([np.median(np.diff(track.time_s)) for track in footage.tracks])
    moved_s = first.scene.timing_s * (1, 0, 0)
    moved_s[np.abs(moved_s[:, 0]) < _NEARER_THE_NEXT * steps_s] = 0
    if not moved_s.any():
        return first
    late_s = first.started_late_s + moved_s[:, 0]
    views = footage.later(late_s).views()
    scene = replace(first.scene, timing_s=first.scene.timing_s - moved_s)
    return Start(with_boards(scene, views), views, late_s)


def along_the_readout(done: Adjusted[Scene]) -> Bools:
    """(camera, 2): whether the readout runs across the picture or down it, by a fit that left both free.

    A sensor is read along its shorter side, also in a picture that was turned. Only a clear sign of the
    other way, as in a picture that was cropped upright, overrules that.
    """
    usual = np.array([np.eye(2, dtype=bool)[int(c.lens.size[0] >= c.lens.size[1])] for c in done.scene.rig])
    sizes_s, sds_s = np.abs(done.scene.timing_s[:, 1:]), _sds_s(done)[:, 1:]
    clear_s = np.maximum(SIGNIFICANT_SDS * np.maximum(sizes_s[usual], sds_s[~usual]), _MOST_SD_S)
    other = (sizes_s[~usual] > clear_s) & (sds_s[~usual] < _MOST_SD_S / SIGNIFICANT_SDS)
    return np.asarray(usual ^ other[:, None])


def with_timings(done: Adjusted[Scene], footage: Footage, shifted_s: Floats) -> Scene:
    """The scene, with what was measured in its cameras. The footage's times had been shifted by so much.

    Recordings that share no clock have no latency: it can't be told from how late each was started.
    """
    timings = []
    for track, (lag_s, across_s, down_s), own_s, shift_s in zip(
        footage.tracks, done.scene.timing_s.tolist(), _sds_s(done), shifted_s.tolist(), strict=True
    ):
        timing = Timing()
        lag_sd_s, readout_sd_s = np.maximum([own_s[0], own_s[1:].max()], _LEAST_SD_S).tolist()
        if footage.shared_clock and len(footage.tracks) > 1 and track.timed and lag_sd_s < _MOST_SD_S:
            timing = Timing(-(shift_s + lag_s) + 0.0, lag_sd_s if own_s[0] else 0.0)
        if readout_sd_s < _MOST_SD_S:
            # A readout that is not significant is stored as a global shutter's.
            kept = np.hypot(across_s, down_s) > SIGNIFICANT_SDS * readout_sd_s
            sweep_s = (across_s, down_s) if kept else (0.0, 0.0)
            timing = replace(timing, sweep_s=sweep_s, readout_sd_s=readout_sd_s, rate_hz=track.rate_hz)
        timings.append(timing)
    return replace(done.scene, rig=done.scene.rig.with_timings(timings))


def timing_notes(rig: Rig) -> list[Problem]:
    def listed(figures: Iterable[tuple[str, float, float | None]]) -> list[Problem]:
        known = ((name, round(1e3 * s, 1) + 0.0, 1e3 * sd_s) for name, s, sd_s in figures if sd_s)
        return [Problem("milliseconds_of_camera", camera=name, ms=ms, sd_ms=sd) for name, ms, sd in known]

    latencies = listed((camera.name, camera.latency_s, camera.timing.latency_sd_s) for camera in rig)
    readouts = listed((camera.name, camera.readout_s, camera.timing.readout_sd_s) for camera in rig)
    notes = (
        Problem("board_latencies", first=rig.names[0], each=latencies),
        Problem("board_readouts", each=readouts),
    )
    return [note for note in notes if note.fields["each"]]


def _sds_s(done: Adjusted[Scene]) -> Floats:
    """(camera, 3): the SDs of `Scene.timing_s`."""
    return np.asarray(np.sqrt(np.einsum("cici->ci", done.covariance)[:, TIMING].clip(0)))
