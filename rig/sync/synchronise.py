"""Every camera's keypoints on one clock, and at the same instants."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rig.association.resampling import at_instants, without_jitter
from rig.errors import InputError
from rig.limits import check_pace, check_times
from rig.model.clock import Clock, stamped_clock
from rig.model.motion import Keypoints
from rig.model.notes import Note
from rig.problems import Problem
from rig.signal.correlation import lag_of_sounds_s
from rig.signal.sampling import rate_of, span
from rig.sync.instants import LONGEST_OFFSET_S, common_instants, on_clock
from rig.sync.notes import offset_notes, timing_notes
from rig.sync.offsets import find_clocks
from triangulate import Floats, Rig, Timing

Sound = Callable[[str, int, float], NDArray[np.float32] | None]
"""Gives a camera's sound, if it has any, at a rate in Hz and for at most so many seconds."""

# Sound is compared at a telephone's rate, which holds a clap's energy.
_SOUND_HZ = 8000


@dataclass(frozen=True, eq=False)
class Synchronised:
    keypoints: dict[str, Keypoints]
    """By camera, all at `time_s`."""
    clocks: dict[str, Clock]
    zero_s: float
    """When `time_s` is 0, by those clocks."""
    notes: tuple[Note, ...]
    question: Problem | None = None
    """Why a camera may be out of step. A wrong calibration looks the same, so rule that out first."""

    def check_in_step(self) -> None:
        if self.question:
            raise InputError(self.question)

    def other_cause(self, misfits: Collection[str]) -> Problem | None:
        """Why these cameras may disagree with the rest although they have not moved."""
        likelier = (
            Problem("likelier_offset", camera=name, likelier_s=clock.likelier_s, offset_s=clock.offset_s)
            for name, clock in self.clocks.items()
            if clock.likelier_s is not None and (name in misfits or len(misfits) != 1)
        )
        return next(likelier, self.question)

    @property
    def time_s(self) -> Floats:
        return next(iter(self.keypoints.values())).time_s

    def timed(self, rig: Rig) -> Rig:
        """The cameras as these keypoints show them: in step, but with their clocks' SDs."""
        clocks = (self.clocks[name] for name in rig.names)
        return rig.with_timings(
            Timing(latency_sd_s=c.sd_s, readout_sd_s=c.shutter.readout_sd_s) for c in clocks
        )

    def trial_time_s(self, camera: str, time_s: Floats) -> Floats:
        """A camera's own times, as the results count them."""
        return np.maximum.accumulate(self.clocks[camera](time_s)) - self.zero_s

    def between(self, start_s: float | None, end_s: float | None) -> "Synchronised":
        frames = span(self.time_s, start_s, end_s)
        return replace(self, keypoints={name: view.during(frames) for name, view in self.keypoints.items()})


def synchronise(
    keypoints: Mapping[str, Keypoints],
    rig: Rig | None,
    given_s: Mapping[str, float],
    shared_clock: bool = False,
    sound: Sound = lambda camera, rate_hz, seconds: None,
    hints_s: Mapping[str, float] | None = None,
    instants_s: Floats | None = None,
) -> Synchronised:
    """The keypoints at `instants_s`, or else at even instants. `find_clocks` explains the arguments."""
    check_times({name: view.time_s for name, view in keypoints.items()})
    rates_hz = {name: rate_of(view.time_s) for name, view in keypoints.items()}
    said = {c: Clock(given_s.get(c, 0.0), "given" if c in given_s else "clock") for c in keypoints}
    clocks, question, views = said, None, dict(keypoints)
    if rig is not None and len(rig) > 1:
        heard = cache(lambda camera: sound(camera, _SOUND_HZ, 2 * LONGEST_OFFSET_S))

        def by_sound(first: str, second: str) -> float | None:
            a, b = heard(first), heard(second)
            return None if a is None or b is None else lag_of_sounds_s(a, b, _SOUND_HZ)

        if instants_s is None:
            views = {c: without_jitter(view) for c, view in keypoints.items()}
        stamped = {camera.name: stamped_clock(camera.timing) for camera in rig} if shared_clock else None
        clocks, question = find_clocks(rig, list(views.values()), given_s, by_sound, stamped, hints_s)
        if question:
            # A rate that is far too high makes every offset uncertain, and is the fault to name.
            for view in keypoints.values():
                frames, rows = np.unique(view.frame, return_index=True)
                check_pace(view.pixels[rows], view.time_s[frames], view.skeleton)
    elif rig is not None:
        clocks = {c: replace(said[c], shutter=rig[c].timing.at_rate(rates_hz[c])) for c in said}
    views = {c: on_clock(view, clocks[c]) for c, view in views.items()}
    zero_s = 0.0
    if instants_s is None:
        instants_s = common_instants([view.time_s for view in views.values()])
        # On one clock time 0 goes by the stamps, so that no latency moves a stored trim or event.
        stamps_s = [said[c](view.time_s) for c, view in keypoints.items()]
        zero_s = float((common_instants(stamps_s) if shared_clock else instants_s)[0])
        instants_s = common_instants([view.time_s for view in views.values()], zero_s)
    cameras = {c.name: replace(c, timing=clocks[c.name].shutter) for c in rig or ()}
    views = {
        c: replace(at_instants(view, instants_s, cameras.get(c)), time_s=instants_s - zero_s)
        for c, view in views.items()
    }
    notes = *offset_notes(clocks, zero_s, shared_clock), *timing_notes(clocks, rates_hz, rig, zero_s)
    return Synchronised(views, clocks, zero_s, notes, question)
