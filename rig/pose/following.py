"""One camera's crops: each is started by the detector, follows its own joints, and must be confirmed."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from rig.errors import InputError
from rig.model.motion import MOST_PEOPLE
from rig.pose.model import AnyPicture, PoseModel, Region, Sighting
from triangulate import Floats

# Without a word from the detector, a crop is shown to it from close up, and at last dropped.
_DOUBTED_S, _DROPPED_S = 2.5, 5.0
# The waits between close-ups of one person. Someone behind a pillar must not keep the detector busy.
_RETRY_S = (0.1, 0.2, 0.5, 0.5, 1.0, 2.0)
_CLOSE_UP_PX = (640, 640)
# A detector that misses someone at one size often finds them at another.
_CLOSE_UP_MARGINS = (1.0, 1.3)
# Two sightings whose joints lie this near, as a share of the region's height, are one person.
_SAME_PERSON = 0.05
# Of one person's two sightings the older is kept, unless the newer has this many times its joints.
_CLEARLY_MORE_JOINTS = 1.15
# Each a `_mismatch`. A detection needs no crop of its own under the first, and confirms one under the second.
_SAME_REGION, _CONFIRMS = 0.1, 0.25

Frame = tuple[float, AnyPicture]


@dataclass(eq=False)
class Crop:
    region: Region
    first_s: float
    confirmed_s: float
    pixels: Floats = field(default_factory=lambda: np.empty((0, 2)))
    body: list["Crop"] = field(default_factory=list)
    """The same person's crops in all cameras; empty if no other camera agrees."""
    ever_matched: bool = False

    def confirm(self, time_s: float) -> None:
        """One camera's word does for all that agree with it: some detectors need to see a face."""
        for crop in (self, *self.body):
            crop.confirmed_s = max(crop.confirmed_s, time_s)


class Follower:
    """With no `tilt_rad`, the picture's lean is found by trying quarter turns."""

    def __init__(self, model: PoseModel, tilt_rad: float | None) -> None:
        self.crops: list[Crop] = []
        self.missing: list[tuple[Crop | None, Region]] = []
        """For each person whom this camera should see and doesn't: another's crop, and where to look."""
        self.tilt_rad, self.searched_s = tilt_rad or 0.0, -np.inf
        self._model, self._tilt_known = model, tilt_rad is not None
        self._turns = itertools.cycle(np.pi / 2 * np.array([1, -1, 2, 0]))
        self._retries: dict[Crop | None, tuple[int, float]] = {}
        """By person: how many close-ups were tried lately, and when the next may be."""

    def search(self, time_s: float, picture: AnyPicture) -> None:
        """Run the detector on the whole picture."""
        self.searched_s, found = time_s, self._model.detect(picture, self.tilt_rad)
        if not (found or self.crops or self._tilt_known):
            # Upright is tried every time, so that an empty room can't leave a level camera on its side.
            found = self._model.detect(picture, 0.0) if self.tilt_rad else []
            self.tilt_rad = 0.0 if found else float(next(self._turns))
        if len(found) > MOST_PEOPLE:
            raise InputError("too_many_people_in_view", count=len(found), most_people=MOST_PEOPLE)
        for crop in self.crops:
            if self._confirms(found, crop.region):
                crop.confirm(time_s)
        new = [each for each in found if all(_mismatch(each, c.region) >= _SAME_REGION for c in self.crops)]
        self.crops += [Crop(region, time_s, time_s) for region in new]

    def sought(self, time_s: float) -> list[tuple[Crop | None, Region]]:
        """Those of the `missing` that are worth a look now."""
        return [(person, region) for person, region in self.missing if self._may_retry(person, time_s)]

    def take_up(self, person: Crop | None, sighting: Sighting, time_s: float, picture: AnyPicture) -> None:
        """Follow whom the pose network saw where someone was missing, if the detector sees them too.

        The network can imagine a person in any crop, and would imagine them just where they were expected.
        So this sighting's joints are never given out.
        """
        region, followed = sighting.next_region, any(_same_person(sighting, c.pixels) for c in self.crops)
        if not followed and self._seen_close_up(person, region, time_s, picture):
            self.crops.append(Crop(region, time_s, time_s, sighting.pixels))

    def drop_unconfirmed(self, time_s: float, picture: AnyPicture) -> None:
        for crop in self.crops:
            doubted = time_s - crop.confirmed_s >= _DOUBTED_S and self._may_retry(crop, time_s)
            if doubted and self._seen_close_up(crop, crop.region, time_s, picture):
                crop.confirm(time_s)
        self.crops = [crop for crop in self.crops if time_s - crop.confirmed_s < _DROPPED_S]
        self._retries = {who: retry for who, retry in self._retries.items() if time_s < retry[1] + _DOUBTED_S}

    def follow(self, frames: list[list[Sighting | None]]) -> list[list[Floats]]:
        """Each frame's distinct people, from a sighting a crop. Those of the last frame keep their crops."""
        people = []
        for sightings in frames:
            kept: dict[Crop, Sighting] = {}
            for crop, sighting in zip(self.crops, sightings, strict=True):
                if not (sighting and np.isfinite(sighting.pixels).any()):
                    continue
                if twin := next(
                    (c for c, other in kept.items() if _same_person(sighting, other.pixels)), None
                ):
                    twin.confirm(crop.confirmed_s)
                    # A crop that has lost a part of the body takes over the one that has found it again.
                    if _joints_seen(sighting) > _CLEARLY_MORE_JOINTS * _joints_seen(kept[twin]):
                        kept[twin] = sighting
                else:
                    kept[crop] = sighting
            people.append([sighting.pixels for sighting in kept.values()])
        self.crops = list(kept)
        for crop, sighting in kept.items():
            crop.region, crop.pixels = sighting.next_region, sighting.pixels
        return people

    def _may_retry(self, person: Crop | None, time_s: float) -> bool:
        return person not in self._retries or time_s >= self._retries[person][1]

    def _seen_close_up(self, person: Crop | None, region: Region, time_s: float, picture: AnyPicture) -> bool:
        tried = self._retries.get(person, (0, time_s))[0]
        self._retries[person] = tried + 1, time_s + _RETRY_S[min(tried, len(_RETRY_S) - 1)]
        height_px = region.height_px * _CLOSE_UP_MARGINS[tried % len(_CLOSE_UP_MARGINS)]
        window, scale = Region(region.centre_px, height_px, region.tilt_rad), height_px / _CLOSE_UP_PX[1]
        found = [
            Region(window.to_picture(each.centre_px, _CLOSE_UP_PX), scale * each.height_px)
            for each in self._model.detect(window.crop(picture, _CLOSE_UP_PX), 0.0)
        ]
        return self._confirms(found, region)

    def _confirms(self, found: list[Region], region: Region) -> bool:
        """A detection speaks only for the crop that it fits best, not for one hidden behind that."""
        others = [crop.region for crop in self.crops if crop.region is not region]
        return any(
            _mismatch(each, region) < min([_CONFIRMS, *(_mismatch(each, other) for other in others)])
            for each in found
        )


def _mismatch(found: Region, region: Region) -> float:
    """How far apart they are in the region's heights, or a third of the log of their sizes' ratio if more."""
    height_px = max(region.height_px, 1)
    apart = np.linalg.norm(found.centre_px - region.centre_px) / height_px
    return float(max(apart, abs(np.log(max(found.height_px, 1) / height_px)) / 3))


def _same_person(sighting: Sighting, pixels: Floats) -> bool:
    """Whether most joints of either lie on the other's. One of the two may be only a part of the body."""
    ours, theirs = (each[np.isfinite(each[:, 0])] for each in (sighting.pixels, pixels))
    # Each joint against the other's nearest, since two crops of one person may disagree on the sides.
    near = np.linalg.norm(ours[:, None] - theirs, axis=-1) < _SAME_PERSON * sighting.next_region.height_px
    return bool(near.size and max(near.any(axis=1).mean(), near.any(axis=0).mean()) > 0.75)


def _joints_seen(sighting: Sighting) -> int:
    return int(np.isfinite(sighting.pixels[:, 0]).sum())
