"""The streams that a capture records beside its cameras, and what is wrong with them."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from capture import Capture
from capture.signals.recorder import Publish
from capture.signals.source import Layout, OpenSignal, PlayedClock, Samples, SignalSource
from rig.errors import InputError
from rig.problems import Problem
from rig.recording.daemon import SIMULATED

SIMULATED_PLATE = "sim:plate"

_RATE_HZ = 1000
_AHEAD_S = 0.5
"""The simulated plates run this far ahead of the cameras, so that a trial need not wait for them."""
_CHANNELS = tuple(
    (f"{kind}{axis}", unit, "Force") for kind, unit in (("F", "N"), ("M", "Nm")) for axis in "xyz"
)


def signal_openers(sources: Sequence[str], lsl: Sequence[str]) -> tuple[list[str], list[OpenSignal]]:
    """The sources that are cameras, and what opens each stream. The simulated plates bring their cameras."""
    cameras = [source for source in sources if source != SIMULATED_PLATE]
    openers: list[OpenSignal] = [partial(_open_lsl, name) for name in dict.fromkeys(lsl)]
    if SIMULATED_PLATE in sources:
        cameras = cameras or ["sim:walk"]
        found = [SIMULATED.fullmatch(source.rpartition("=")[2]) for source in cameras]
        scenes = {each and (each["scene"] or "person") for each in found}
        if scenes not in ({"walk"}, {"person"}, {"lab"}):
            raise InputError("simulated_plate_needs_figure")
        openers += [partial(_SimulatedPlate, str(*scenes), side) for side in ("left", "right")]
    return cameras, openers


def signal_problems(capture: Capture) -> list[Problem]:
    states = {stream.name: stream.state for stream in capture.signals.status()}
    problems = [Problem("stream_lost", stream=name) for name, state in states.items() if state == "lost"]
    problems += [
        Problem("stream_stalled", stream=name) for name, state in states.items() if state == "stalled"
    ]
    return problems + [
        Problem("stream_clock_wrong", stream=n) for n, s in states.items() if s == "wrong_clock"
    ]


def mark_outlet() -> Publish:
    from capture.signals.lsl import MarkOutlet

    return MarkOutlet()


def _open_lsl(name: str, _: PlayedClock) -> SignalSource:
    from capture.signals.lsl import LslSource

    return LslSource(name)


class _SimulatedPlate:
    played = True

    def __init__(self, scene: str, side: str, clock: PlayedClock) -> None:
        from rig.simulate import plates

        self._reaction, self._latency_s = (
            partial(plates.ground_reaction, scene, side),
            plates.CAMERA_LATENCY_S,
        )
        self._clock, self._next = clock, -_RATE_HZ // 4
        corners = " ".join(map(str, plates.corners_m(side).ravel()))
        self.layout = Layout(f"plate-{side}", "Force", _RATE_HZ, "float32", _CHANNELS, corners)

    def pull(self, timeout_s: float) -> Samples | None:
        time.sleep(timeout_s)
        if not (clock := self._clock()):
            return None
        zero_ns, reached_ns = clock
        stop = max(round(((reached_ns - zero_ns) / 1e9 + _AHEAD_S) * _RATE_HZ), self._next)
        time_s, self._next = np.arange(self._next, stop) / _RATE_HZ, stop
        if not len(time_s):
            return None
        return Samples(
            zero_ns + np.rint(time_s * 1e9).astype(np.int64), self._reaction(time_s + self._latency_s)
        )

    def close(self) -> None:
        """It holds nothing."""
