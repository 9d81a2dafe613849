"""Calibrating from a recording of a board, and checking a calibration against one."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from capture.extras import install_command
from rig.calibration.board_facts import BoardFacts
from rig.calibration.check import Check, check_footage
from rig.calibration.from_board import (
    Calibration,
    backgrounds,
    backgrounds_turned_deg,
    lens_support,
    solve_and_check,
)
from rig.calibration.picture_sizes import fit_to_pictures
from rig.calibration.verdict import Tape, judge
from rig.errors import InputError
from rig.pipeline.board_search import Searched
from rig.pipeline.footage import footage_for, open_footage, read_footage
from rig.pipeline.threads import one_thread_each
from rig.progress import Progress, silent
from rig.report.page import packed_plotly
from rig.store.calibrations import filmed_at
from rig.store.lenses import given_lenses
from rig.store.outages import naming_outages
from rig.store.square_pixels import lenses_in_square_pixels
from rig.store.videos import take_date
from triangulate import Camera, Lens, Rig


@dataclass(frozen=True)
class Method:
    """How to solve."""

    lens: Literal["standard", "fisheye"] = "standard"
    intrinsics: Path | Sequence[Path] | None = None
    """One calibration or several, whose lenses are kept, so that only the cameras' places are found."""
    solver: Literal["rig", "aniposelib"] = "rig"
    tape: Tape | None = None
    camera_map: Mapping[str, str] = field(default_factory=dict)
    """Recording -> camera of `intrinsics`, or of a calibration that only gets its floor."""


def calibrate(
    trial: str | Path,
    board: BoardFacts,
    method: Method = Method(),
    progress: Progress = silent,
    searched: Searched | None = None,
) -> Calibration:
    """Calibrate from a recording of a board. Nothing is written, and the verdict may be "failed"."""
    if method.solver == "aniposelib" and not find_spec("aniposelib"):
        raise InputError("aniposelib_missing", install=install_command("anipose"))
    opened = open_footage(Path(trial))
    if method.tape:
        method.tape.check_against(list(opened.recordings))
    sizes = {name: recording.size for name, recording in opened.recordings.items()}
    given = given_lenses(method.intrinsics, list(sizes), method.camera_map) if method.intrinsics else Rig(())
    given = lenses_in_square_pixels(given, opened.recordings)
    # Identifying the board and solving use one core each, and leave another for these side jobs.
    with one_thread_each(), ThreadPoolExecutor(1) as aside:
        aside.submit(_load_kernels)
        footage, pictures = read_footage(opened, board, progress, searched)
        # A camera that is calibrated alone may well be carried around a fixed board.
        pictures = pictures if len(pictures) > 1 else {}
        whole, early = (aside.submit(backgrounds, pictures, count) for count in (None, 3))
        aside.submit(packed_plotly)
        lenses = {c.name: c.lens for c in fit_to_pictures(given, sizes, partial(lens_support, footage))}
        solution, checks = solve_and_check(footage, method.lens == "fisheye", method.solver, lenses, progress)
        turned_deg = backgrounds_turned_deg(solution.rig, early.result(), pictures)
    verdict = judge(checks, solution.rig, footage.square_m, method.tape, turned_deg)
    made = filmed_at(Path(trial)) or take_date(opened.path, (one.path for one in opened.recordings.values()))
    found = Calibration(solution, checks, verdict, whole.result(), method.solver, made)
    return naming_outages(found, Path(trial))


def check_with_board(
    trial: Path,
    rig: Rig,
    board: BoardFacts,
    camera_map: Mapping[str, str] | None = None,
    progress: Progress = silent,
) -> Check:
    with one_thread_each():
        return check_footage(*footage_for(rig, trial, board, camera_map, progress))


def _load_kernels() -> None:
    """numba takes a second to load, and several to compile after an install."""
    lens = Lens((2, 2), np.eye(3), np.zeros(5))
    Rig((Camera("", lens, np.eye(3), np.zeros(3)),)).triangulate(np.zeros((1, 1, 2)))
