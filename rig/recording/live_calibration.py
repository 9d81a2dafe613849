"""Guiding a technician while the board is recorded. The calibration itself is made from the recording."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from calib_boards import Board, UnsettledError, follow, identify
from calib_boards.board import Picture
from capture import Capture
from rig.calibration.board_facts import BoardFacts
from rig.calibration.guide import Guidance, Guide
from rig.pipeline.footage import board_errors
from rig.problems import Problem
from triangulate import Floats

Phase = Literal["identify", "wave", "floor", "walk", "done"]

_FLOOR_STILL_S = 3.0
_WALK_S = 40.0
_LOOKS_FOR_ALL_OF_IT = 60
"""After so many, the part of the board that shows will do: cameras that are close never see more."""


@dataclass(frozen=True)
class LiveState:
    phase: Phase
    advice: Problem
    board: Board | None = None
    guidance: Guidance | None = None
    corners_px: Mapping[str, Floats] = field(default_factory=dict)
    """(corner, 2) of those found in each camera's latest picture."""
    pictures: Mapping[str, Picture] = field(default_factory=dict)
    """Those that the corners were looked for in."""


class LiveWalk:
    """As `LiveCalibration`, with no board. Where the person has been is known only afterwards."""

    floor_after_s = None

    def __init__(self, capture: Capture) -> None:
        self._capture, self._left_s = capture, _WALK_S

    def look(self) -> LiveState:
        if self._left_s > 0 and (take := self._capture.recording):
            self._left_s = _WALK_S - self._capture.elapsed_s(take)
        return self.state()

    def move_on(self) -> None:
        self._left_s = 0.0

    def state(self) -> LiveState:
        if self._left_s <= 0:
            return LiveState("done", Problem("guiding_done"))
        return LiveState("walk", Problem("walk_round_the_room", left_s=5 * math.ceil(self._left_s / 5)))


class LiveCalibration:
    """Call `look` a few times a second while `capture` records, and show the state that it returns."""

    def __init__(
        self, capture: Capture, facts: BoardFacts, floor: bool = True, lenses_known: bool = False
    ) -> None:
        self._capture, self._facts, self._lenses_known = capture, facts, lenses_known
        self._wants_floor = floor and capture.count > 1
        self._phase: Phase = "identify"
        self._board = facts.plain_board(capture.count) if facts.chessboard else None
        self._guide: Guide | None = None
        self._trouble: Problem | None = None
        self._looks = 0
        self._corners_px: dict[str, Floats] = {}
        self._pictures: dict[str, Picture] = {}
        self._moved_s: float | None = None
        self.floor_after_s: float | None = None
        """Once the board has been laid down: the time in the recording at which it was on its way there."""

    def look(self) -> LiveState:
        views = {name: view for name, view in self._capture.views("grey").items() if view}
        if self._phase == "identify" and len(views) == self._capture.count:
            self._identify({name: view.picture for name, view in views.items()})
        elif self._guide and self._board and views:
            time_s = min(view.time_ns for view in views.values()) / 1e9
            found = {name: follow([view.picture], self._board)[0] for name, view in views.items()}
            self._corners_px = {
                name: sighting.pixels[np.isfinite(sighting.pixels[:, 0])]
                for name, sighting in found.items()
                if sighting
            }
            self._pictures = {name: view.picture for name, view in views.items()}
            self._guide.see(time_s, found)
            if self._phase == "wave" and self._guide.guidance().enough:
                self.move_on()
            elif self._phase == "floor" and self._guide.moved:
                self._wait_for_floor(self._guide)
        return self.state()

    def move_on(self) -> None:
        """End this phase, enough or not."""
        self._phase = "floor" if self._phase == "wave" and self._wants_floor else "done"
        if self._guide:
            self._guide.watch_for_a_move()

    def _wait_for_floor(self, guide: Guide) -> None:
        """Only a rest that began after the prompt counts. One from before it may be on a chair."""
        if self._moved_s is None and (take := self._capture.recording):
            self._moved_s = self._capture.elapsed_s(take)
        if guide.still_for_s() >= _FLOOR_STILL_S:
            self.floor_after_s = self._moved_s
            self.move_on()

    def state(self) -> LiveState:
        guidance = self._guide.guidance() if self._guide else None
        left_lying = self._guide and not self._guide.moved and self._guide.still_for_s() >= _FLOOR_STILL_S
        advice = {
            "identify": Problem("hold_up_the_board", trouble=self._trouble),
            "wave": Problem.of(guidance.advice if guidance else ""),
            "floor": Problem("lay_the_board_down", left_lying=bool(left_lying)),
            "done": Problem("guiding_done"),
        }
        return LiveState(
            self._phase, advice[self._phase], self._board, guidance, self._corners_px, self._pictures
        )

    def _identify(self, pictures: dict[str, Picture]) -> None:
        # One camera a look, since the search for an unknown board is slow.
        self._looks += 1
        with board_errors():
            try:
                picture = list(pictures.values())[self._looks % len(pictures)]
                self._board = self._board or identify(
                    [picture], self._facts.size, self._looks > _LOOKS_FOR_ALL_OF_IT
                )
            except UnsettledError as error:
                self._trouble = Problem.of(error) if self._looks > 3 * len(pictures) else None
                return
        sizes = {name: (picture.shape[1], picture.shape[0]) for name, picture in pictures.items()}
        self._guide, self._phase = Guide(self._board, sizes, self._lenses_known), "wave"
