"""A folder of simulated trials, to try a study without cameras."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rig.errors import InputError
from rig.formats.calibration import write_calibration
from rig.simulate.body import JOINTS
from rig.simulate.people import SimulatedPerson
from rig.simulate.rigs import surround
from triangulate import Floats, Rig

RATE_HZ = 30.0
_NOISE_PX = 1.5
"""Of each keypoint, as from a good pose network."""
_SHALLOW_DEG = 40.0
"""The depth of the last person's squats."""


def example_study(folder: str | Path, people: int = 6, seed: int = 0) -> Path:
    """Write `P01/walk`, `P01/squat` and so on: keypoints from four simulated cameras at 30 Hz.

    The last person squats less than half as deep as the others.
    """
    folder, random, rig = Path(folder), np.random.default_rng(seed), surround(4)
    if folder.exists():
        raise InputError("example_study_in_the_way", folder=folder)
    write_calibration(folder / "calibration.toml", rig)
    for number in range(1, people + 1):
        person = SimulatedPerson.drawn(random)
        person = replace(person, depth_deg=_SHALLOW_DEG) if number == people else person
        for name, moving, seconds in (("walk", person.walking, 3.2), ("squat", person.squatting, 5)):
            points_m = moving(np.arange(0, seconds, 1 / RATE_HZ))
            write_keypoints(folder / f"P{number:02}" / name, rig, points_m, random)
    return folder


def write_keypoints(trial: Path, rig: Rig, points_m: Floats, random: np.random.Generator) -> None:
    """What each camera sees of the simulator's figure, in the layout of DeepLabCut's CSV."""
    (trial / "keypoints").mkdir(parents=True)
    header = pd.MultiIndex.from_product(
        [["simulator"], JOINTS, ["x", "y", "likelihood"]], names=["scorer", "bodyparts", "coords"]
    )
    for camera in rig:
        pixels = camera.lens.crop(camera.project(points_m))
        pixels += random.normal(0, _NOISE_PX, pixels.shape)
        values = np.dstack([pixels, np.isfinite(pixels[..., 0])]).reshape(len(pixels), -1)
        pd.DataFrame(values.round(1), columns=header).to_csv(trial / "keypoints" / f"{camera.name}.csv")
