"""What a live calibration has seen so far, and where the board should go next."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from calib_boards import Board, Detection
from calib_boards.unreadable import READABLE_SQUARE_PX
from rig.calibration import room
from rig.calibration.checks import unvisited
from rig.calibration.floor import STILL_PX, travel_px
from rig.calibration.verdict import ENOUGH_SHARED_VIEWS
from triangulate import Floats
from triangulate.pose_graph import spanning_tree

ENOUGH_VIEWS = 20
"""The guide asks for this many different views in each camera, as is usual for calibrating a lens."""
ENOUGH_COVERAGE = 0.45
"""The share of a picture that the guide asks for. It exceeds the verdict's, so that following it passes."""
# A view is new once the board has moved by this share of the picture's width, which is far above any noise.
_NEW_PLACE = 0.01


@dataclass(frozen=True)
class CameraProgress:
    name: str
    corners: int
    """How many were found in the latest picture."""
    views: int
    cells: tuple[tuple[bool, ...], ...]
    """By row and column of the picture: whether the board has been there."""
    coverage: float
    enough: bool


@dataclass(frozen=True)
class Guidance:
    cameras: tuple[CameraProgress, ...]
    pairs_needed: tuple[tuple[str, str], ...]
    """The cameras that must yet see the board together, before all can be placed."""
    advice: str
    enough: bool


class Guide:
    """Feed it each camera's latest detection, a few times a second."""

    def __init__(
        self, board: Board, sizes: Mapping[str, tuple[int, int]], lenses_known: bool = False
    ) -> None:
        self._board, self._sizes, self._lenses_known = board, dict(sizes), lenses_known
        self._latest: dict[str, Detection | None] = dict.fromkeys(sizes)
        self._counted: dict[str, Floats] = {}
        self._resting: dict[str, tuple[Floats, float]] = {}
        self._views = dict.fromkeys(sizes, 0)
        self._cells = {name: np.zeros((room.GRID, room.GRID)) for name in sizes}
        self._shared = dict.fromkeys(combinations(sizes, 2), 0)
        self._now_s = 0.0
        self._first_seen: dict[str, Floats] = {}
        self.moved = False
        """Whether a camera has seen the board in two places since `watch_for_a_move`."""

    def watch_for_a_move(self) -> None:
        """Forget where the board has been, so that `moved` tells only of what follows."""
        self._first_seen, self.moved = {}, False

    def see(self, time_s: float, detections: Mapping[str, Detection | None]) -> None:
        self._now_s, self._latest = time_s, {name: detections.get(name) for name in self._sizes}
        pixels = {
            name: found.pixels
            for name, found in self._latest.items()
            if found and found.count >= min(6, len(found.pixels))
        }
        fresh = set()
        for name, corners_px in pixels.items():
            if travel_px(corners_px, self._counted.get(name)) > _NEW_PLACE * max(self._sizes[name]):
                fresh.add(name)
                self._counted[name] = corners_px
                self._views[name] += 1
                self._cells[name] += room.cells(corners_px, self._sizes[name])
            # Someone who passes in front of a board hides its corners, which is no sign that it moved.
            moved_px = travel_px(corners_px, self._first_seen.setdefault(name, corners_px))
            self.moved |= _NEW_PLACE * max(self._sizes[name]) < moved_px < np.inf
        for pair in combinations(pixels, 2):
            self._shared[pair] += bool(fresh.intersection(pair))
        resting = {
            name: rest
            for name, rest in self._resting.items()
            if name in pixels and travel_px(pixels[name], rest[0]) < STILL_PX
        }
        self._resting = {name: resting.get(name, (corners_px, time_s)) for name, corners_px in pixels.items()}

    def still_for_s(self) -> float:
        """How long two cameras (or the only one) have seen the board at rest."""
        since_s = sorted(since_s for _, since_s in self._resting.values())
        needed = min(2, len(self._sizes))
        return self._now_s - since_s[needed - 1] if len(since_s) >= needed else 0.0

    def guidance(self) -> Guidance:
        cameras = tuple(map(self._progress, self._sizes))
        pairs = self._pairs_needed()
        lacking = [camera for camera in cameras if not camera.enough]
        return Guidance(cameras, pairs, self._advice(lacking, pairs), not lacking and not pairs)

    def _progress(self, name: str) -> CameraProgress:
        visited, latest = self._cells[name] > 0, self._latest[name]
        coverage = float(visited.mean())
        enough = self._views[name] >= ENOUGH_VIEWS and (self._lenses_known or coverage >= ENOUGH_COVERAGE)
        cells = tuple(map(tuple, visited.tolist()))
        return CameraProgress(name, latest.count if latest else 0, self._views[name], cells, coverage, enough)

    def _pairs_needed(self) -> tuple[tuple[str, str], ...]:
        """The unfinished links of a spanning tree of the cameras, by Kruskal's algorithm on shared views."""
        names, shared = list(self._sizes), list(self._shared.values())
        pairs = list(combinations(range(len(names)), 2))
        # Of pairs that share as many views, those that are nearer in the list are likelier to be neighbours.
        order = np.lexsort((np.diff(pairs).ravel(), np.negative(shared)))
        tree = ((names[a], names[b]) for a, b in spanning_tree(len(names), [pairs[i] for i in order]))
        return tuple(pair for pair in tree if self._shared[pair] < ENOUGH_SHARED_VIEWS)

    def _advice(self, lacking: list[CameraProgress], pairs: tuple[tuple[str, str], ...]) -> str:
        sizes_px = [found.square_px(self._board) for found in self._latest.values() if found]
        if sizes_px and max(sizes_px) < 0.8 * READABLE_SQUARE_PX:
            return f"Come closer: the board's squares are only {max(sizes_px):.0f} px."
        if lacking:
            # Finish with a camera that the board faces now, rather than send the technician back and forth.
            camera = next((camera for camera in lacking if camera.corners), lacking[0])
            if not camera.corners:
                return f"Turn the board to face {camera.name}."
            if self._lenses_known or camera.coverage >= ENOUGH_COVERAGE:
                return f"Keep moving and tilting the board in front of {camera.name}."
            sides = unvisited(self._cells[camera.name])
            return f"Carry the board slowly to the {sides} of {camera.name}'s picture, tilting it."
        if pairs:
            return "Move the board between {} and {}, turned so that both see its face.".format(*pairs[0])
        return "That is enough."
