"""Whether the offsets that the movement gave can be used, or the user must be asked."""

from collections.abc import Mapping, Sequence
from functools import cache

from rig.association.main_people import matched_shares
from rig.association.resampling import at_instants
from rig.model.clock import Clock
from rig.model.motion import Keypoints
from rig.sync.instants import common_instants, on_clock
from rig.sync.pairs import STILL_TRAVEL, CameraPairs
from triangulate import Rig

GIVEN_SD_S = 0.015
"""The error of an offset that was typed or heard: half a frame at 30 Hz, or sound's way across a room."""
# In seconds: the greatest SD of an offset that is applied, a little over a frame at 30 Hz. In simulated
# movements of one limb, less certain offsets erred by many SDs.
_MOST_SD_S = 0.04
# In body sizes: how far a joint may travel within two SDs of the offset. It was set on the same simulations.
_MOST_TRAVEL = 0.1
# The share of their movement that two views of one take have in common. Two takes reach about a sixth.
_LEAST_MATCH = 0.2
# The share of a camera's sightings that match others'. In simulated crowds it is 97%, or 40% out of step.
_LEAST_MATCHED_SHARE = 0.7


def unaccepted(
    names: Sequence[str],
    clocks: Mapping[str, Clock],
    pairs: CameraPairs,
    rig: Rig,
    views: Sequence[Keypoints],
) -> list[str]:
    """Those of these cameras that moved without being timed, show another take, or are timed too loosely."""
    surest = min(clocks.values(), key=lambda clock: clock.sd_s)
    shifted = len({clock.offset_s for clock in clocks.values()}) > 1
    # A knocked camera is only roughly timed. If most cameras are well timed, they outvote it or leave it out.
    outvoted = 2 * sum(c.source != "assumed" and c.sd_s < GIVEN_SD_S for c in clocks.values()) > len(clocks)

    @cache
    def sightings_matched() -> dict[str, float]:
        timed = [on_clock(view, clock) for view, clock in zip(views, clocks.values(), strict=True)]
        at_s = common_instants([view.time_s for view in timed])
        return matched_shares(rig, [at_instants(view, at_s[:: len(at_s) // 50 + 1]) for view in timed])

    def accepted(name: str, clock: Clock) -> bool:
        if clock.source == "assumed":
            return pairs.travel(name) <= STILL_TRAVEL
        if shifted and pairs.match(name, clocks) < _LEAST_MATCH:
            # Tracks in a crowd pass from person to person and match poorly, so single instants decide there.
            return pairs.is_crowded(name) and sightings_matched()[name] >= _LEAST_MATCHED_SHARE
        precise = clock.sd_s <= _MOST_SD_S or clock.offset_s == surest.offset_s
        return outvoted or (precise and pairs.travel(name, 2 * clock.sd_s) <= _MOST_TRAVEL)

    return [name for name in names if not accepted(name, clocks[name])]
