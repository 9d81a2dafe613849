"""A calibration from one tool's format to another's."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from capture.limits import MAX_SIDE_PX
from rig.errors import InputError
from rig.formats.calibration import read_calibration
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
        raise InputError(f"{out} is a folder, or the file being converted. Name a new file to write.")
    if to != "opencv" and out.suffix.lower() in (".yml", ".yaml"):
        raise InputError(f"{out} is named as YAML, but would hold TOML. Add --to opencv, or name it .toml.")
    rig = read_calibration(source, unit)
    if size and all(all(camera.lens.size) for camera in rig):
        log.warning("%s gives every camera's size, so --size is not used.", source)
    rig = replace(rig, cameras=tuple(_sized(c, size) for c in rig), up=rig.up if up is None else parse_up(up))
    if to == "pose2sim" and axis_name(rig.up) != "z":
        log.warning(
            "Pose2Sim takes Z for the vertical, which %s doesn't say it is. Check that it is.", source
        )
    replace_calibration(out, rig, our_metadata(source) if unit is None else None, to, consent)
    return rig


def _sized(camera: Camera, typed: str | None) -> Camera:
    if all(camera.lens.size):
        return camera
    if typed is None:
        width, height = (2 * round(centre) for centre in camera.lens.matrix[:2, 2])
        log.warning(
            "%s has no size; %d×%d is a guess from its centre. See --size.", camera.name, width, height
        )
    elif sides := re.fullmatch(r"([0-9]{1,5})\s*[xX×]\s*([0-9]{1,5})", typed.strip()):
        width, height = int(sides[1]), int(sides[2])
    else:
        width = height = 0
    if not 0 < min(width, height) <= max(width, height) <= MAX_SIDE_PX:
        raise InputError(f"Give --size as 1920x1080, with at most {MAX_SIDE_PX} px a side.")
    lens = replace(camera.lens, size=(width, height))
    if (np.abs(lens.matrix[:2, 2] / lens.size - 0.5) > 0.2).any():
        raise InputError(
            "{}'s lens is centred at ({:.0f}, {:.0f}), so it was not calibrated at {}×{}. Give --size as the "
            "calibration's pictures were.".format(camera.name, *lens.matrix[:2, 2], width, height)
        )
    return replace(camera, lens=lens)
