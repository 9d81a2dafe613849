"""Covering every head in one camera's frames.

The keypoints place the heads of the people who were followed. Anybody else either moves or keeps still.
Whatever differs from the background and is no followed body is covered whole, so that those who move need no
detector (background subtraction, against the median of some frames). Those who keep still are a part of the
background, so a head that is found there, or in any one frame, is covered in all.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from rig.model.motion import Keypoints, Picture
from rig.privacy.background import Background, Mask, coarse
from rig.privacy.heads import Heads, heads_of
from triangulate import Bools, Floats, Ints

GREY = (128, 128, 128)

_GRID = 240
"""Cells along the picture's longer side, in which movement is looked for. A legible face spans several."""
_AROUND_MOVEMENT = 7
"""In cells. A face may have the wall's colour, and only its hair and collar differ."""
_BODY_RADIUS = 0.09
"""In statures: this near to a followed person's bones, what moves is that person."""
_SHOWN_RADIUS = 0.04
"""In statures: this near to those bones, what is not the background is that person."""
_LIMB_RADIUS = 0.025
"""The same where something else moves behind them, so that the background is unknown. It holds a forearm."""
_SURE_RADIUS = 0.015
"""In statures: this near to those bones, and within the trunk, the picture shows that person alone."""
_TRACK_HOLD_S = 0.05
"""A followed head is also covered where it is this much earlier and later, for blur and stray keypoints."""
_FOUND_HOLD_S = 0.5
"""The same for a moving head that the search found."""
_HEAD_WITHIN = 0.4
"""The head itself fills this much of its disc's radius, and the rest is margin."""
_NEVER_SHOWN_WITHIN = 0.6
"""This much of that radius stays covered even while a followed person passes before it."""
_MOVED_SHARE = 0.6
"""A head is taken to be a part of the background unless this much of its middle differs from it."""


@dataclass(frozen=True, eq=False)
class FollowedPeople:
    """The people whose keypoints are known in each frame of a video, which is of this width and height."""

    view: Keypoints
    size: tuple[int, int]

    @cached_property
    def heads(self) -> Heads:
        return heads_of(self.view.pixels, self.view.skeleton.joints, self.size)

    @cached_property
    def grid(self) -> tuple[int, int]:
        cell_px = math.ceil(max(self.size) / _GRID)
        return math.ceil(self.size[0] / cell_px), math.ceil(self.size[1] / cell_px)

    def discs_px(self, frame: int, within_s: float = 0.0) -> Floats:
        time_s = self.view.time_s
        first, last = np.searchsorted(time_s, time_s[frame] + np.array([-within_s, within_s]))
        return self.heads.discs_px[self._rows(min(first, frame), max(last, frame + 1))]

    def samples(self, count: int) -> Ints:
        """This many frames from all over the video, and any between two of them that has more people.

        A bystander who keeps still may be found for only a moment, and that must be among the samples.
        """
        people = np.bincount(self.view.frame, minlength=len(self.view.time_s))
        even = np.unique(np.linspace(0, len(people) - 1, count).round().astype(int))
        fullest = [(a + int(people[a:b].argmax()), max(people[a], people[b])) for a, b in pairwise(even)]
        return np.unique([*even, *(frame for frame, usual in fullest if people[frame] > usual)])

    def in_cells(self, pixels: Floats) -> Floats:
        return np.asarray(pixels * (self.grid[0] / self.size[0]))

    def bodies(self, frame: int, radius: float) -> Mask:
        """The cells within this many statures of the bones of those whose head is placed."""
        mask, rows = np.zeros(self.grid[::-1], np.uint8), self._rows(frame, frame + 1)
        skeleton = self.view.skeleton
        for row in np.arange(rows.start, rows.stop)[self.heads.placed[rows]]:
            cells = self.in_cells(self.view.pixels[row])
            seen, places = np.isfinite(cells[:, 0]), _whole(cells)
            width = int(np.clip(2 * radius * self.in_cells(self.heads.stature_px[row]), 1, _GRID))
            # Each joint is a line too, since a hand's or a foot's points may lie on no segment.
            for a, b in (*skeleton.segments, *((joint, joint) for joint in range(len(cells)))):
                if seen[a] and seen[b]:
                    cv2.line(mask, places[a].tolist(), places[b].tolist(), (1,), width)
            if len(trunk := [joint for girdle in skeleton.girdles for joint in girdle if seen[joint]]) > 2:
                cv2.fillConvexPoly(mask, cv2.convexHull(places[trunk]), (1,))
        return mask

    def explained(self, frame: int) -> Mask:
        """The cells in which movement is theirs."""
        mask = self.bodies(frame, _BODY_RADIUS)
        _fill_discs(mask, self.in_cells(self.discs_px(frame)), (1,))
        return mask

    def body_radius_cells(self, frame: int) -> float:
        """How far from the largest person's bones movement is theirs."""
        statures_px = self.heads.stature_px[self._rows(frame, frame + 1)]
        return float(self.in_cells(_BODY_RADIUS * statures_px).max(initial=0))

    def shows_them_at(self, frame: int, pixels: Floats) -> Bools:
        """For each of (point, 2). A detector that is shown a part of a body may take that for a head."""
        mask = self.bodies(frame, _SHOWN_RADIUS)
        _fill_discs(mask, self.in_cells(self.discs_px(frame)) * (1, 1, _HEAD_WITHIN), (1,))
        return np.asarray(mask[self.cells_at(pixels)] > 0)

    def cells_at(self, pixels: Floats) -> tuple[Ints, Ints]:
        """The row and the column of the cell that is nearest to each of (point, 2)."""
        x, y = _whole(self.in_cells(pixels)).clip(0, np.subtract(self.grid, 1)).T
        return y, x

    def background(self, samples: Mapping[int, Picture]) -> Background:
        """The room behind them."""
        return Background.of(samples, np.array([self.explained(frame) for frame in samples], bool))

    def _rows(self, first: int, stop: int) -> slice:
        return slice(*np.searchsorted(self.view.frame, [first, stop]).tolist())


class HeadCover:
    def __init__(
        self,
        people: FollowedPeople,
        background: Background,
        samples: Mapping[int, Picture],
        found_px: Mapping[int, Floats],
    ) -> None:
        """`samples` are some frames from all over the video, as `coarse` gives them.

        `found_px` has the discs that a search found in some of those.
        """
        self._people, self._moving_px = people, dict[int, Floats]()
        self._background = background
        self._still, self._still_middles = np.zeros((2, *people.grid[::-1]), np.uint8)
        for frame, sample in samples.items():
            differs, found = self._background.differs(sample), found_px.get(frame, np.empty((0, 3)))
            followed = people.discs_px(frame)
            found = found[~people.shows_them_at(frame, found[:, :2])]
            discs = people.in_cells(np.vstack([found, followed]))
            still = np.array([_share_within(differs, disc) < _MOVED_SHARE for disc in discs], bool)
            _mark_heads(self._still, self._still_middles, discs[still])
            self._moving_px[frame] = found[~still[: len(found)]]
        self.nobody_found = not people.heads.placed.any()
        """Whoever was filmed has then been missed, so all of it is covered."""

    def covered(self, frame: int, picture: Picture) -> Picture:
        people, picture = self._people, picture.copy()
        if self.nobody_found:
            return np.full_like(picture, GREY[0])
        differs = self._background.differs(coarse(picture, people.grid))
        movement = self._movement(frame, differs)
        loose, middles = movement | self._still, self._still_middles.copy()
        for other, discs_px in self._moving_px.items():
            if abs(people.view.time_s[other] - people.view.time_s[frame]) <= _FOUND_HOLD_S:
                _mark_heads(loose, middles, people.in_cells(discs_px))
        # A followed person stays in sight as they pass before a cover, but no background does.
        near = people.bodies(frame, _SHOWN_RADIUS) & (1 - movement)
        shown = (near | people.bodies(frame, _LIMB_RADIUS)) & differs
        loose[(shown | people.bodies(frame, _SURE_RADIUS)) > 0] = 0
        # A limb's outline is only a guess, and a face would show along its edges.
        loose |= middles
        if loose.any():
            cv2.copyTo(self._grey, cv2.resize(loose, people.size, interpolation=cv2.INTER_NEAREST), picture)
        _fill_discs(picture, people.discs_px(frame, _TRACK_HOLD_S), GREY)
        return picture

    @cached_property
    def _grey(self) -> Picture:
        return np.full((*self._people.size[::-1], 3), GREY, np.uint8)

    def _movement(self, frame: int, differs: Mask) -> Mask:
        """The convex hull of each patch that differs from the background and is no followed person."""
        explained = self._people.explained(frame)
        moving = differs & (1 - explained)
        patches = cv2.morphologyEx(moving, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        # What moves beside a followed person may go on behind them, as a body goes on to its head.
        reach = _AROUND_MOVEMENT + self._people.body_radius_cells(frame)
        behind = np.asarray(cv2.distanceTransform(1 - patches, cv2.DIST_L2, 3) <= reach, np.uint8) & differs
        around = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _AROUND_MOVEMENT + 1,) * 2)
        mask = np.asarray(cv2.dilate(patches, around), np.uint8)
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            cv2.fillConvexPoly(mask, cv2.convexHull(outline), (1,))
        return mask | (behind & explained)


def _mark_heads(whole: Mask, middles: Mask, discs: Floats) -> None:
    _fill_discs(whole, discs, (1,))
    _fill_discs(middles, discs * (1, 1, _NEVER_SHOWN_WITHIN), (1,))


def _share_within(mask: Mask, disc: Floats) -> float:
    """Of the middle of a disc, where the head itself is. It is 0 for a disc outside the picture."""
    middle = np.zeros_like(mask)
    _fill_discs(middle, disc[None] * (1, 1, _HEAD_WITHIN), (1,))
    return float((mask & middle).sum() / max(middle.sum(), 1))


def _fill_discs(picture: NDArray[np.uint8], discs: Floats, colour: tuple[int, ...]) -> None:
    for x, y, radius in _whole(discs[np.isfinite(discs).all(axis=1)]).tolist():
        cv2.circle(picture, (x, y), radius + 1, colour, cv2.FILLED)


def _whole(places: Floats) -> NDArray[np.int32]:
    """As OpenCV draws with them. No picture is as large as this limit."""
    return np.asarray(np.rint(np.nan_to_num(places).clip(-(2**15), 2**15)), np.int32)
