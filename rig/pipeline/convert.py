"""A calibration from one tool's format to another's."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from capture.limits import MAX_SIDE_PX
from rig.errors import InputError
from rig.formats.calibration import read_calibration
from rig.problems import Problem
from rig.store.replacing import NO_CONSENT, Consent, our_metadata, replace_calibration
from rig.units import axis_name, parse_up
from triangulate import Camera, Rig

log = logging.getLogger(__name__)

_ALIASES = {"rig": "anipose", "surround-rig": "anipose", "freemocap": "anipose", "yaml": "opencv"}


def convert_calibration(
    source: Path,
    out: Path,
    to: str,
    unit: str | None = None,
    up: str | None = None,
    size: str | None = None,
    consent: Consent = NO_CONSENT,
) -> Rig:
    to = _ALIASES.get(to.casefold(), to.casefold())
    if out.is_dir() or (out.exists() and out.samefile(source)):
        raise InputError("conversion_target_unusable", out=out)
    if to != "opencv" and out.suffix.lower() in (".yml", ".yaml"):
        raise InputError("toml_named_yaml", out=out)
    rig = read_calibration(source, unit)
    if size and all(all(camera.lens.size) for camera in rig):
        log.warning(Problem("size_unused", source=source))
    rig = replace(rig, cameras=tuple(_sized(c, size) for c in rig), up=rig.up if up is None else parse_up(up))
    if to == "pose2sim" and axis_name(rig.up) != "z":
        log.warning(Problem("pose2sim_vertical_unknown", source=source))
    replace_calibration(out, rig, our_metadata(source) if unit is None else None, to, consent)
    return rig


def _sized(camera: Camera, typed: str | None) -> Camera:
    if all(camera.lens.size):
        return camera
    if typed is None:
        width, height = (2 * round(centre) for centre in camera.lens.matrix[:2, 2])
        log.warning(Problem("size_guessed", camera=camera.name, width=width, height=height))
    elif sides := re.fullmatch(r"([0-9]{1,5})\s*[xX×]\s*([0-9]{1,5})", typed.strip()):
        width, height = int(sides[1]), int(sides[2])
    else:
        width = height = 0
    if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE_PX:
        raise InputError("size_malformed", max_side_px=MAX_SIDE_PX)
    lens = replace(camera.lens, size=(width, height))
    if (np.abs(lens.matrix[:2, 2] / lens.size - 0.5) > 0.2).any():
        raise InputError(
            "size_unlike_lens", camera=camera.name, centre_px=lens.matrix[:2, 2], width=width, height=height
        )
    return replace(camera, lens=lens)
