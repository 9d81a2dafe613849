"""What the results say of their cameras' clocks."""

from collections.abc import Iterator, Mapping

import numpy as np

from rig.model.clock import Clock
from rig.model.notes import Note
from rig.problems import Problem
from triangulate import Rig


def offset_notes(clocks: Mapping[str, Clock], zero_s: float, shared_clock: bool) -> Iterator[Note]:
    if shared_clock and (timed := [name for name, clock in clocks.items() if clock.source == "motion"]):
        late_s = {name: round(-clock.offset_s, 4) + 0.0 for name, clock in clocks.items()}
        each = [
            Problem("latency_of_camera", camera=c, ms=round(1e3 * late_s[c]), sd_ms=1e3 * clocks[c].sd_s)
            for c in timed
        ]
        yield Note("latencies", each=each, latencies_s=late_s)
    elif any(clock.offset_s for clock in clocks.values() if clock.source != "calibration"):
        each = [
            Problem("offset_of_camera", camera=name, seconds=clock.offset_s, source=clock.source)
            for name, clock in clocks.items()
        ]
        first, clock = next(iter(clocks.items()))
        own_s = round(float(clock.own_time_s(np.array(zero_s))), 3)
        zero = Problem("time_zero", camera=first, seconds=abs(own_s), before=own_s < 0)
        sources = {name: clock.source for name, clock in clocks.items()}
        yield Note("offsets", each=each, zero=None if shared_clock else zero, sources=sources)
    elif assumed := [name for name, clock in clocks.items() if clock.source == "assumed"]:
        yield Note("offsets_assumed", cameras=assumed)


def timing_notes(
    clocks: Mapping[str, Clock], rates_hz: Mapping[str, float], rig: Rig | None, zero_s: float
) -> Iterator[Note]:
    """On the readouts, drifts and jumps that the movement showed."""
    if any(clocks[c.name].shutter.sweep_s != c.timing.at_rate(rates_hz[c.name]).sweep_s for c in rig or ()):
        each = [Problem("readout_of_camera", camera=c, ms=1e3 * clocks[c].shutter.readout_s) for c in clocks]
        yield Note("readouts", each=each)
    other = min(clocks, key=lambda name: bool(clocks[name].drift or clocks[name].jumps))
    for name, clock in clocks.items():
        if clock.drift:
            both_hz, ppm = [rates_hz[name] / (1 + clock.drift), rates_hz[name]], round(1e6 * clock.drift)
            yield Note("clock_drift", camera=name, other=other, rates_hz=both_hz, drift_ppm=ppm)
        if clock.jumps:
            frames = [round(jump.size_s * rates_hz[name]) for jump in clock.jumps]
            at_s = (clock(np.array([jump.at_s for jump in clock.jumps])) - zero_s).round(1)
            each = [Problem("jump_of_clock", frames=n, at_s=s) for n, s in zip(frames, at_s, strict=True)]
            figures = {"frames": frames, "at_s": at_s, "by_other": min(frames) < 0}
            yield Note("frames_dropped", camera=name, other=other, each=each, **figures)
