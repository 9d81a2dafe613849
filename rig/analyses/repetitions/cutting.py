"""Cut a take into repetitions at the peaks of its exercise's key signal."""

from dataclasses import dataclass

import numpy as np

from rig.analyses.repetitions.exercise import Exercise, Signal
from rig.analyses.repetitions.performance import (
    RATE_HZ,
    Performance,
    Unusable,
    at_standard_rate,
    on_body_axes,
)
from rig.model.repetitions import Repetition, Repetitions
from rig.signal.peaks import peak_edges, prominences, prominent_peaks
from rig.signal.sampling import resample, runs
from rig.signal.smoothing import smooth
from triangulate import Floats

STEPS = 104
"""The length to which the study brings every repetition."""

LEAST_HEIGHT = 0.35
"""Of the take's full peaks. A lower one is a wobble or a false start."""

LEAST_WIDTH = 0.4
"""Of the take's usual peak. A narrower one is a jump of the tracker."""

RESTING_SPEED = 0.05
"""Of a movement's top speed. Slower than this the person is at rest, which is no part of a repetition."""

_AXES = {"right": (0, 1), "left": (0, -1), "forward": (1, 1), "back": (1, -1), "up": (2, 1), "down": (2, -1)}


@dataclass(frozen=True, eq=False)
class Cut:
    """A take at the standard rate, with its key signal and what was found in it."""

    recording: Performance
    exercise: Exercise
    label: str
    unit: str
    signal: Floats
    filtered: Floats
    repetitions: tuple[Repetition, ...]

    @property
    def curve(self) -> Repetitions:
        return Repetitions(self.recording.time_s, self.signal, self.filtered, self.unit, self.repetitions)

    def steps(self, values: Floats) -> Floats:
        """(frame, ...) filtered, as (repetition, STEPS, ...)."""
        filtered = low_pass(values, self.exercise.cutoff_hz)
        return np.array([stretch(filtered[r.frames]) for r in self.repetitions]).reshape(
            -1, STEPS, *values.shape[1:]
        )


def cut(recording: Performance, exercise: Exercise) -> Cut:
    """Find the repetitions, if any. None of them spans a gap in the key signal."""
    recording = at_standard_rate(recording)
    key, label, signal = _key_signal(recording, exercise)
    filtered = low_pass(signal, exercise.cutoff_hz)
    find = _there_and_back if exercise.both_ways else _peaks
    repetitions = tuple(find(filtered, key.least_travel)) if np.isfinite(filtered).any() else ()
    return Cut(recording, exercise, label, "deg" if key.angle else "m", signal, filtered, repetitions)


def low_pass(values: Floats, cutoff_hz: float) -> Floats:
    """The third-order filter of KIMORE's authors, on (frame, ...) at the standard rate."""
    return smooth(values, RATE_HZ, cutoff_hz, order=3)


def stretch(values: Floats, steps: int = STEPS) -> Floats:
    """(frame, ...) interpolated to (steps, ...)."""
    return resample(values, np.arange(len(values), dtype=float), np.linspace(0, len(values) - 1, steps))


def _key_signal(recording: Performance, exercise: Exercise) -> tuple[Signal, str, Floats]:
    for key in exercise.signal:
        if key.angle:
            sides = [recording.angles_deg.get(key.angle + side) for side in ("", "_l", "_r")]
            travel = [_travel(angle) if angle is not None else -1.0 for angle in sides]
            if max(travel) >= 0:
                name = key.angle + ("", "_l", "_r")[int(np.argmax(travel))]
                return (
                    key,
                    ("minus " if key.falling else "") + name,
                    recording.angles_deg[name] * (-1 if key.falling else 1),
                )
        elif recording.has(*key.points, *key.relative_to):
            body = on_body_axes(recording)
            offset_m = body.centre_m(*key.points) - (
                body.centre_m(*key.relative_to) if key.relative_to else 0
            )
            axis, sign = _AXES[key.along]
            origin = f" from {' and '.join(key.relative_to)}" if key.relative_to else ""
            return key, f"{' and '.join(key.points)}, {key.along}{origin}", sign * offset_m[:, axis]
    needs = " or ".join(key.angle or ", ".join(key.points + key.relative_to) for key in exercise.signal)
    raise Unusable("take_lacks_signal", exercise=exercise.name, needs=needs)


def _travel(values: Floats) -> float:
    seen = values[np.isfinite(values)]
    return float(np.ptp(np.quantile(seen, [0.02, 0.98]))) if len(seen) else -1.0


def _runs(values: Floats) -> list[tuple[int, int]]:
    whole = np.asarray(np.isfinite(values).reshape(len(values), -1).all(axis=1))
    return [(start, stop) for start, stop in runs(whole).tolist()]


def _peaks(signal: Floats, least_travel: float) -> list[Repetition]:
    """Each rise and fall, less those too low or too brief beside the others."""
    unbroken = _runs(signal)
    candidates = []
    for run, (start, stop) in enumerate(unbroken):
        part = signal[start:stop]
        at = prominent_peaks(part, prominence=least_travel)
        heights = prominences(part, at)
        lefts, rights = peak_edges(part, at, part[at] - heights / 2)
        candidates += [(run, *peak) for peak in zip(start + at, heights, rights - lefts, strict=True)]
    if not candidates:
        return []
    run_of, peaks, heights, widths = np.array(candidates).T
    # Weighted by height, so that neither many wobbles nor one spike sets the measure.
    usual_height, usual_width = (
        np.quantile(sizes, 0.5, weights=heights * np.sqrt(widths), method="inverted_cdf")
        for sizes in (heights, widths)
    )
    tall = heights >= LEAST_HEIGHT * usual_height
    brief = (widths < LEAST_WIDTH * usual_width) & (heights < 0.9 * usual_height)
    repetitions = []
    for run, (start, stop) in enumerate(unbroken):
        here = tall & (run_of == run)
        tops = peaks[here].astype(int)
        valleys = [
            a + int(np.argmin(signal[a:b])) for a, b in zip([start, *tops], [*tops, stop], strict=True)
        ]
        for top, left, right, false in zip(tops, valleys, valleys[1:], brief[here], strict=False):
            if not false:
                rise, fall = _foot(signal[left : top + 1][::-1]), _foot(signal[top : right + 1])
                first, last = int(top - rise), int(top + fall)
                speed = np.abs(np.diff(signal[first : last + 1]))
                at_edges = (first == start) * speed[0], (last == stop - 1) * speed[-1]
                repetitions.append(Repetition(first, int(top), last, bool(max(at_edges) > speed.max() / 3)))
    return repetitions


def _foot(slope: Floats) -> int:
    """How many frames it takes from a peak, at [0], to come to rest near the bottom."""
    speed = -np.diff(slope)
    low = slope[:-1] - slope[-1] < 0.25 * (slope[0] - slope[-1])
    resting = np.flatnonzero(low & (speed < RESTING_SPEED * speed.max()))
    return int(resting[0]) if len(resting) else len(slope) - 1


def _there_and_back(signal: Floats, least_travel: float) -> list[Repetition]:
    """Pair each swing to one side of the middle with the swing to the other that follows it."""
    turns = np.sort([swing.peak for side in (1, -1) for swing in _peaks(side * signal, least_travel)])
    if len(turns) < 2:
        return []
    # People drift as they go, so the middle follows the turning points.
    middle = np.interp(
        np.arange(len(signal)), (turns[1:] + turns[:-1]) / 2, (signal[turns[1:]] + signal[turns[:-1]]) / 2
    )
    swings = [
        (swing, side)
        for side in (1, -1)
        for swing in _peaks(np.maximum(side * (signal - middle), 0), least_travel)
    ]
    swings.sort(key=lambda swing: swing[0].peak)
    repetitions: list[Repetition] = []
    waiting = None
    for swing, side in swings:
        if waiting and waiting[1] != side and np.isfinite(signal[waiting[0].peak : swing.peak]).all():
            first = max(waiting[0].first, repetitions[-1].last if repetitions else 0)
            repetitions.append(
                Repetition(first, waiting[0].peak, swing.last, waiting[0].cut_short or swing.cut_short)
            )
            waiting = None
        else:
            waiting = swing, side
    return repetitions
