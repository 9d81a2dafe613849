"""Every camera's clock, from what is known of it and from the movement that the cameras saw.

A coarse search places each camera to a frame (`placing`). The bundle adjuster refines all clocks at once
(`adjustment`), and χ² tests say which of its corrections to keep (`decision`). A camera whose offset is not
accepted (`acceptance`) is placed by its sound, or else the user is asked for it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from rig.model.clock import Clock
from rig.model.motion import Keypoints
from rig.problems import Problem
from rig.signal.sampling import rate_of
from rig.sync.acceptance import GIVEN_SD_S, unaccepted
from rig.sync.adjustment import adjust_clocks, liveliest_windows_s
from rig.sync.decision import decide
from rig.sync.pairs import CameraPairs
from rig.sync.placing import Placing
from triangulate import Rig

BySound = Callable[[str, str], float | None]
"""Gives the second camera's lag behind the first, if their sound tells it."""


def find_clocks(
    rig: Rig,
    keypoints: Sequence[Keypoints],
    given_s: Mapping[str, float],
    by_sound: BySound = lambda first, second: None,
    stamped: Mapping[str, Clock] | None = None,
    hints_s: Mapping[str, float] | None = None,
) -> tuple[dict[str, Clock], Problem | None]:
    """Each camera's clock; and what to ask the user, if one may be wrong by enough to matter.

    `given_s` are offsets at the start, counted from the first camera that has none given. `stamped` is what
    to expect of cameras on one clock. `hints_s` are their starts by the videos' own dates.
    """
    expected = {**(stamped or {}), **{c: Clock(s, "given", sd_s=GIVEN_SD_S) for c, s in given_s.items()}}
    pairs = CameraPairs(rig, keypoints, dict(expected))
    first = min(rig.names, key=lambda name: (not pairs.bodies[name], name in expected))
    expected.setdefault(first, Clock(0.0, "reference"))
    times_s = {name: view.time_s for name, view in zip(rig.names, keypoints, strict=True)}
    shutters = {camera.name: camera.timing.at_rate(rate_of(times_s[camera.name])) for camera in rig}
    placing = Placing(pairs, times_s, bool(stamped), hints_s or {})

    def solved() -> tuple[dict[str, Clock], list[str]]:
        """The clocks, and the cameras whose offsets were neither expected nor accepted."""
        rough = {c: replace(k, shutter=shutters[c]) for c, k in placing.rough_clocks(first, expected).items()}
        assumed = {name: clock for name, clock in rough.items() if clock.source == "assumed"}
        windows_s = liveliest_windows_s(pairs, times_s, rough, first)
        found = adjust_clocks(rig, keypoints, rough, windows_s, first, bool(stamped))
        clocks = decide(found, rough, {first: expected[first]} | expected | assumed, times_s)
        untold = [name for name in rig.names if name not in expected]
        rejected = unaccepted([first, *untold], clocks, pairs, rig, keypoints) if untold else []
        # All offsets count from the reference, so they fall with it.
        return clocks, untold if first in rejected else rejected

    clocks, rejected = solved()
    untimed = [name for name in rig.names if name in rejected or clocks[name].source == "assumed"]
    for name in untimed:
        for other in [other for other in rig.names if other not in untimed][:3]:
            if name not in expected and (lag_s := by_sound(other, name)) is not None:
                expected[name] = Clock(clocks[other].offset_s + lag_s, "sound", sd_s=GIVEN_SD_S)
    if expected.keys() & untimed:
        clocks, rejected = solved()
    clocks = {name: replace(clock, likelier_s=placing.likelier_s.get(name)) for name, clock in clocks.items()}
    if not rejected:
        return clocks, None
    peaks_s = sorted((peak.best_s for peak in placing.peaks.get(rejected[0], [])), key=abs)
    alike_s = [f"{seconds:+.3f}" for seconds in sorted(peaks_s[:3]) if len(peaks_s) > 1]
    return clocks, Problem("out_of_step", camera=rejected[0], first=first, alike_s=alike_s)
