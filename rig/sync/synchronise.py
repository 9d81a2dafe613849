"""Every camera's keypoints on one clock, and at the same instants."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rig.errors import InputError
from rig.model.motion import Keypoints
from rig.model.notes import Note
from rig.model.sampling import rate_of, span
from rig.sync.clock import Clock
from rig.sync.instants import at_instants, check_spans, common_instants, on_clock
from rig.sync.offsets import find_clocks
from rig.sync.sound import lag_by_sound
from triangulate import Floats, Rig

Sound = Callable[[str, int, float], NDArray[np.float32] | None]
"""A camera's sound, if it has any, at a rate in Hz and for at most so many seconds."""

_SOUND_HZ = 8000
_SOUND_S = 120


@dataclass(frozen=True, eq=False)
class Synchronised:
    keypoints: dict[str, Keypoints]
    """By camera, all at `time_s`."""
    clocks: dict[str, Clock]
    zero_s: float
    """Where `time_s` starts, by those clocks."""
    notes: tuple[Note, ...]
    question: str | None = None
    """Why a camera may be out of step. A wrong calibration looks the same, so rule that out first."""

    def check_in_step(self) -> None:
        if self.question:
            raise InputError(self.question)

    @property
    def offsets_s(self) -> dict[str, float]:
        return {camera: round(clock.offset_s, 6) + 0.0 for camera, clock in self.clocks.items()}

    @property
    def time_s(self) -> Floats:
        return next(iter(self.keypoints.values())).time_s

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
) -> Synchronised:
    """Offsets are those given; or else none, on a shared clock; or else told by the movement or the sound."""
    check_spans(keypoints)
    question = None
    clocks = {c: Clock(given_s.get(c, 0.0), "given" if c in given_s else "clock") for c in keypoints}
    if rig is not None and len(rig) > 1 and not shared_clock:
        heard = cache(lambda camera: sound(camera, _SOUND_HZ, _SOUND_S))

        def by_sound(first: str, second: str) -> float | None:
            a, b = heard(first), heard(second)
            return None if a is None or b is None else lag_by_sound(a, b, _SOUND_HZ)

        clocks, question = find_clocks(rig, list(keypoints.values()), given_s, by_sound)
    mended = {c: on_clock(view, clocks[c]) for c, view in keypoints.items()}
    instants_s = common_instants([view.time_s for view in mended.values()])
    zero_s = float(instants_s[0])
    time_s = instants_s - zero_s
    views = {c: replace(at_instants(view, instants_s), time_s=time_s) for c, view in mended.items()}
    notes = (*_offset_notes(clocks, rate_of(time_s)), *_clock_notes(clocks, keypoints, zero_s))
    return Synchronised(views, clocks, zero_s, notes, question)


def _offset_notes(clocks: Mapping[str, Clock], rate_hz: float) -> Iterator[Note]:
    found = {name: clock for name, clock in clocks.items() if clock.source != "clock"}
    if any(clock.offset_s for clock in found.values()):
        each = ", ".join(
            f"{name} {clock.offset_s:+.3f} s ({clock.offset_s * rate_hz:+.1f} frames, {clock.source})"
            for name, clock in found.items()
        )
        sources = {name: clock.source for name, clock in found.items()}
        yield Note("offsets", f"Offsets, as how much later each camera started: {each}.", sources)
    elif assumed := [name for name, clock in found.items() if clock.source == "assumed"]:
        text = (
            f"Nothing told when {', '.join(assumed)} started; taken as in step. If the cameras were started "
            "apart, the angles of whatever moves are wrong."
        )
        advice = f"Then give --offset {assumed[0]}=SECONDS; if not, --offset 0."
        yield Note("offsets_assumed", text, {"cameras": assumed}, advice)


def _clock_notes(
    clocks: Mapping[str, Clock], views: Mapping[str, Keypoints], zero_s: float
) -> Iterator[Note]:
    steady = next(name for name, clock in clocks.items() if not (clock.drift or clock.jumps))
    for name, clock in clocks.items():
        rate_hz = rate_of(views[name].time_s)
        if clock.drift:
            text = (
                f"{name}'s clock drifts: by {steady}'s, it took {rate_hz / (1 + clock.drift):.3f} frames a "
                f"second, not {rate_hz:.3f}. That was mended."
            )
            yield Note("clock_drift", text, {"camera": name, "drift_ppm": round(1e6 * clock.drift)})
        if clock.jumps:
            frames = [round(jump.size_s * rate_hz) for jump in clock.jumps]
            at_s = (clock(np.array([jump.at_s for jump in clock.jumps])) - zero_s).round(1).tolist()
            each = ", ".join(f"{n:+d} near {near_s} s" for n, near_s in zip(frames, at_s, strict=True))
            text = (
                f"Frames were dropped, so {name} jumps against {steady}: {each}. That was mended, and "
                "whatever moved around each jump was left out."
            )
            if min(frames) < 0:
                text += f" A minus means that {steady} dropped them; the results' times lack them too."
            yield Note("frames_dropped", text, {"camera": name, "frames": frames, "at_s": at_s})
