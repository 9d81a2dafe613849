"""What the results say of their cameras' clocks."""

from collections.abc import Iterator, Mapping

import numpy as np

from rig.model.clock import Clock
from rig.model.motion import Keypoints
from rig.model.notes import Note
from rig.signal.sampling import rate_of
from triangulate import Rig


def clock_notes(
    clocks: Mapping[str, Clock],
    views: Mapping[str, Keypoints],
    rig: Rig | None,
    zero_s: float,
    shared_clock: bool,
) -> Iterator[Note]:
    sources = {name: clock.source for name, clock in clocks.items()}
    if shared_clock and "motion" in sources.values():
        latencies_s = {name: round(-clock.offset_s, 4) + 0.0 for name, clock in clocks.items()}
        shown = (name for name in clocks if sources[name] == "motion")
        each = ", ".join(
            f"{c} {round(1e3 * latencies_s[c]):+d} ± {1e3 * clocks[c].sd_s:.0f} ms" for c in shown
        )
        text = f"The movement shows how late cameras stamped their frames, and that was allowed for: {each}."
        yield Note("latencies", text, latencies_s)
    elif any(clock.offset_s for clock in clocks.values() if clock.source != "calibration"):
        each = ", ".join(f"{c} {clock.offset_s:+.3f} s ({clock.source})" for c, clock in clocks.items())
        first, clock = next(iter(clocks.items()))
        own_s = round(float(clock.own_time_s(np.array(zero_s))), 3)
        zero = f"Time 0 is {abs(own_s):.3f} s {'before' if own_s < 0 else 'after'} {first} began."
        text = f"Offsets, as how much later each camera started: {each}."
        yield Note("offsets", text if shared_clock else f"{text} {zero}", sources)
    elif assumed := [name for name, source in sources.items() if source == "assumed"]:
        text = (
            f"Nothing told when {', '.join(assumed)} started; taken as in step. If the cameras were started "
            "apart, the angles of whatever moves are wrong."
        )
        advice = f"Then give --offset {assumed[0]}=SECONDS; if not, --offset 0."
        yield Note("offsets_assumed", text, {"cameras": assumed}, advice)
    readouts_s = {name: round(clock.shutter.readout_s, 4) for name, clock in clocks.items()}
    if any(
        clocks[c.name].shutter.sweep_s != c.timing.at_rate(rate_of(views[c.name].time_s)).sweep_s
        for c in rig or ()
    ):
        each = ", ".join(f"{name} {1e3 * seconds:.0f} ms" for name, seconds in readouts_s.items())
        text = f"The movement shows the shutters' readouts, and they were allowed for: {each}."
        yield Note("readouts", text, readouts_s)
    other = min(clocks, key=lambda name: bool(clocks[name].drift or clocks[name].jumps))
    for name, clock in clocks.items():
        rate_hz = rate_of(views[name].time_s)
        if clock.drift:
            text = (
                f"{name}'s clock drifts: by {other}'s, it took {rate_hz / (1 + clock.drift):.3f} frames a "
                f"second, not {rate_hz:.3f}. That was mended."
            )
            yield Note("clock_drift", text, {"camera": name, "drift_ppm": round(1e6 * clock.drift)})
        if clock.jumps:
            frames = [round(jump.size_s * rate_hz) for jump in clock.jumps]
            at_s = (clock(np.array([jump.at_s for jump in clock.jumps])) - zero_s).round(1).tolist()
            each = ", ".join(f"{n:+d} near {near_s} s" for n, near_s in zip(frames, at_s, strict=True))
            text = (
                f"Frames were dropped, so {name} jumps against {other}: {each}. That was mended, and "
                "whatever moved around each jump was left out."
            )
            if min(frames) < 0:
                text += f" A minus means that {other} dropped them; the results' times lack them too."
            yield Note("frames_dropped", text, {"camera": name, "frames": frames, "at_s": at_s})
