"""Every camera's clock, from what is known of it and from the movement that the cameras saw.

A coarse search places each camera to a frame (`placing`). The bundle adjuster refines all clocks at once
(`adjustment`), and χ² tests say which of its corrections to keep (`decision`). A camera whose offset stays
in doubt is placed by its sound, or asked about.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rig.association.main_people import matched_shares
from rig.association.resampling import at_instants
from rig.model.clock import Clock
from rig.model.motion import Keypoints
from rig.signal.sampling import rate_of
from rig.sync.adjustment import adjust_clocks, liveliest_windows_s
from rig.sync.decision import decide
from rig.sync.instants import common_instants, on_clock
from rig.sync.pairs import STILL_TRAVEL, CameraPairs
from rig.sync.placing import Placing
from rig.sync.search import OffsetPeak
from triangulate import Rig

BySound = Callable[[str, str], float | None]
"""The second camera's lag behind the first, if their sound tells."""

# How wrong an offset may be that was typed or heard: half a frame at 30 Hz, or sound's way across a room.
_TOLD_SD_S = 0.015
# In body sizes: how far a joint may travel in two SDs of the offset before it is better to ask.
_BEARABLE_TRAVEL = 0.1
# An offset is accepted only if its SD is under this share of it, since weak evidence errs by many SDs.
_MOST_SD_SHARE = 0.2
# That limit on the SD is kept between these two.
_MOST_SD_S = (0.027, 0.045)
# An offset with a smaller SD than this rests on clear movement.
_SURE_SD_S = 0.012
# Two takes of one person have up to a sixth of their movement in common at some offset.
_LEAST_MATCH = 0.2
# In a simulated crowd, 97% of a camera's sightings match others' at the right offset, and 40% at a wrong one.
_LEAST_MATCHED_SHARE = 0.7


def find_clocks(
    rig: Rig,
    keypoints: Sequence[Keypoints],
    given_s: Mapping[str, float],
    by_sound: BySound = lambda first, second: None,
    stamped: Mapping[str, Clock] | None = None,
    hints_s: Mapping[str, float] | None = None,
) -> tuple[dict[str, Clock], str | None]:
    """Each camera's clock; and what to ask, if one is in doubt and it matters.

    `given_s` are offsets at the start, counted from the first camera that has none given. `stamped` is what
    to expect of cameras on one clock. `hints_s` are their starts by the videos' own dates.
    """
    expected = {**(stamped or {}), **{c: Clock(s, "given", sd_s=_TOLD_SD_S) for c, s in given_s.items()}}
    pairs = CameraPairs(rig, keypoints, dict(expected))
    first = min(rig.names, key=lambda name: (not pairs.bodies[name], name in expected))
    expected.setdefault(first, Clock(0.0, "reference"))
    times_s = {name: view.time_s for name, view in zip(rig.names, keypoints, strict=True)}
    placing = Placing(pairs, times_s, bool(stamped), hints_s or {})

    def solved() -> dict[str, Clock]:
        rough = placing.rough_clocks(first, expected)
        assumed = {name: clock for name, clock in rough.items() if clock.source == "assumed"}
        rough = {
            c.name: replace(rough[c.name], shutter=c.timing.at_rate(rate_of(times_s[c.name]))) for c in rig
        }
        windows_s = liveliest_windows_s(pairs, times_s, rough, first)
        # The adjuster would pull an assumed clock to whatever fits nearby, and the others along with it.
        views = [
            view.rows(slice(0)) if c in assumed else view for c, view in zip(rough, keypoints, strict=True)
        ]
        found = adjust_clocks(rig, views, rough, windows_s, first, bool(stamped))
        return decide(found, rough, {first: expected[first]} | expected | assumed, times_s)

    def unsure_of(clocks: Mapping[str, Clock]) -> list[str]:
        """A reference that is in doubt leaves all the others' offsets so."""

        @cache
        def matched() -> dict[str, float]:
            views = [on_clock(view, clocks[name]) for name, view in zip(rig.names, keypoints, strict=True)]
            at_s = common_instants([view.time_s for view in views])
            return matched_shares(rig, [at_instants(view, at_s[:: len(at_s) // 50 + 1]) for view in views])

        untold = (name for name in rig.names if name not in expected)
        return [
            name for name in untold if any(_in_doubt(each, clocks, pairs, matched) for each in (name, first))
        ]

    clocks = solved()
    unsure = unsure_of(clocks) + [name for name, clock in clocks.items() if clock.source == "assumed"]
    for name in unsure:
        for other in [other for other in rig.names if other not in unsure][:3]:
            if name not in expected and (lag_s := by_sound(other, name)) is not None:
                expected[name] = Clock(clocks[other].offset_s + lag_s, "sound", sd_s=_TOLD_SD_S)
    if expected.keys() & unsure:
        clocks = solved()
    asked = next(iter(unsure_of(clocks)), None) if unsure else None
    clocks = {name: replace(clock, likelier_s=placing.likelier_s.get(name)) for name, clock in clocks.items()}
    return clocks, asked and _question(asked, placing.peaks.get(asked, []), first)


def _in_doubt(
    name: str, clocks: Mapping[str, Clock], pairs: CameraPairs, matched: Callable[[], Mapping[str, float]]
) -> bool:
    """Whether a camera's offset may be wrong by enough to matter."""
    clock, surest = clocks[name], min(clocks.values(), key=lambda each: each.sd_s)
    if clock.source == "assumed":
        return pairs.travel(name) > STILL_TRAVEL
    apart_s = abs(clock.offset_s - surest.offset_s)
    if max((each[0].match for each in pairs.partners(name, clocks).values()), default=0) < _LEAST_MATCH:
        # Tracks in a crowd pass from person to person, and match poorly. There single instants must match.
        if pairs.is_crowded(name) and any(each.offset_s != clock.offset_s for each in clocks.values()):
            return matched()[name] < _LEAST_MATCHED_SHARE
        # Whole recordings also match poorly if a clock drifts or jumps, or if they hardly overlap.
        if 0 < 2 * apart_s <= np.ptp(pairs.times_s.get(name, 0)) and not (clock.drift or clock.jumps):
            return True
    # A knocked camera is only roughly timed. Where most cameras are sure, they outvote it or leave it out.
    if 2 * sum(each.source != "assumed" and each.sd_s < _SURE_SD_S for each in clocks.values()) > len(clocks):
        return False
    weak = apart_s and clock.sd_s > np.clip(_MOST_SD_SHARE * apart_s, *_MOST_SD_S)
    return bool(weak) or pairs.travel(name, 2 * clock.sd_s) > _BEARABLE_TRAVEL


def _question(name: str, peaks: list[OffsetPeak], first: str) -> str:
    cause = "the movement tells too little about time, or matches no other camera's"
    if len(peaks) > 1:
        nearest_s = sorted(sorted((peak.best_s for peak in peaks), key=abs)[:3])
        cause = f"the movement repeats, and {' or '.join(f'{s:+.3f}' for s in nearest_s)} s fit alike"
    return (
        f"{name} can't be brought into step: {cause}. Check that it is of the same take and rate. Give "
        f"--offset {name}=SECONDS, how much later than {first} it started, or --offset 0 if all started "
        "together."
    )
