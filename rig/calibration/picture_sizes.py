"""A calibration fitted to pictures of another size: padded by a codec, rescaled or cropped."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from rig.errors import InputError
from rig.problems import Problem
from triangulate import Camera, Lens, Rig

log = logging.getLogger(__name__)

# Encoders pad a picture to whole blocks of 16 px, at the right and the bottom.
_PADDING_PX = 16

_RESCALE, _CROP, _BOTH = "a rescale", "a centred crop", "a centred crop, rescaled"
# Another reading replaces the likeliest only with this many times its support, which noise does not give.
_CLEARLY_BETTER = 1.05


def paired_rig(rig: Rig, pairs: Mapping[str, str], sizes: Mapping[str, tuple[int, int]]) -> Rig:
    """The cameras of `pairs`, in its order, fitted to the `sizes` of their recordings."""
    return fit_to_pictures(rig.select(pairs.values()), {cam: sizes[name] for name, cam in pairs.items()})


def fit_to_pictures(
    rig: Rig, sizes: Mapping[str, tuple[int, int] | None], support: Callable[[Rig], float] | None = None
) -> Rig:
    """The rig for pictures of these sizes, by camera: the same, less codec padding, rescaled or cropped.

    `support` says how well a rig explains the recording, 0 for not at all. Without it, nothing is a crop.
    """
    sized = {camera.name: sizes.get(camera.name) or camera.lens.size for camera in rig}
    readings = {camera.name: _readings(camera, sized[camera.name], support is not None) for camera in rig}
    chosen = {name: next(iter(each)) for name, each in readings.items()}

    def read_as(choice: Mapping[str, str]) -> Rig:
        cameras = tuple(_with_lens(camera, readings[camera.name][choice[camera.name]]) for camera in rig)
        same = all(new.lens.matrix is old.lens.matrix for new, old in zip(cameras, rig, strict=True))
        return Rig(cameras, rig.up, rig.covariance if same else None)

    if support and (croppable := [name for name, each in readings.items() if each.keys() & {_CROP, _BOTH}]):
        most = support(read_as(chosen))
        # All cameras are first read alike, because one right camera among wrong ones gains no support.
        for names in [croppable, *([name] for name in croppable if len(croppable) > 1)]:
            for reading in _RESCALE, _CROP, _BOTH:
                other = chosen | {name: reading for name in names if reading in readings[name]}
                if other != chosen and (found := support(read_as(other))) > _CLEARLY_BETTER * most:
                    chosen, most = other, found
        if not most and (unproven := [name for name in croppable if chosen[name] != _RESCALE]):
            raise InputError("crop_unconfirmed", sizes=_both_sizes(rig[unproven[0]], sized[unproven[0]]))
    for camera in rig:
        if chosen[camera.name]:
            log.info("%s: taken for %s.", _both_sizes(camera, sized[camera.name]), chosen[camera.name])
    return read_as(chosen)


def likeliest_fit(rig: Rig, sizes: Mapping[str, tuple[int, int]]) -> Rig | None:
    """A guess at what `fit_to_pictures` will say, before there is anything to judge by; None for an error."""
    try:
        lenses = {name: next(iter(_readings(rig[name], size, True).values())) for name, size in sizes.items()}
    except InputError:
        return None
    return Rig(tuple(replace(rig[name], lens=lens) for name, lens in lenses.items()), rig.up)


def _with_lens(camera: Camera, lens: Lens) -> Camera:
    """A readout belongs to the mode that was calibrated. A crop has its share of it, as far as is known."""
    if lens.matrix is camera.lens.matrix:
        return replace(camera, lens=lens)
    before, after = (np.divide(each.picture_size, each.focal_px) for each in (camera.lens, lens))
    width, height = (after / before).tolist()
    return replace(camera, lens=lens, timing=camera.timing.in_other_mode((width, height)))


def _readings(camera: Camera, size: tuple[int, int], crops: bool) -> dict[str, Lens]:
    """The lenses that pictures of this size may have, by what happened to them. The likeliest comes first."""
    lens = camera.lens

    def window(scale: float, centred: bool) -> Lens:
        # Scaling is about the picture's corner, half a pixel from the first pixel's centre.
        x, y = (scale - 1) / 2 + centred * (size - np.multiply(scale, lens.size)) / 2
        matrix = np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]]) @ lens.matrix
        return replace(lens, size=size, matrix=matrix)

    if lens.size == (0, 0) != size and (np.abs(lens.matrix[:2, 2] / size - 0.5) > 0.125).any():
        raise InputError("lens_off_centre", camera=camera.name, size=size, centre=lens.matrix[:2, 2])
    if lens.size in (size, (0, 0)):
        return {"": replace(lens, size=size)}
    scale, ratios = _scale(size, lens.size), np.divide(size, lens.size)
    if not scale and np.abs(np.subtract(size, lens.size)).max() <= _PADDING_PX:
        return {"codec padding, so the lens is kept": replace(lens, size=size)}
    readings = {_RESCALE: window(scale, centred=False)} if scale else {}
    if crops and size != lens.size[::-1]:
        readings |= {_CROP: window(1, centred=True)} if ratios.max() <= 1 else {}
        readings |= {_BOTH: window(ratios.max(), centred=True)} if not scale and ratios.max() != 1 else {}
    if not readings:
        turned = size == lens.size[::-1]
        raise InputError("picture_of_another_mode", sizes=_both_sizes(camera, size), turned=turned)
    return readings


def _both_sizes(camera: Camera, size: tuple[int, int]) -> Problem:
    return Problem("both_picture_sizes", camera=camera.name, size=size, calibrated=camera.lens.size)


def _scale(size: tuple[int, int], calibrated: tuple[int, int]) -> float | None:
    """The factor between the two, if one alone fits: exactly, or but for codec padding on one side."""
    if size[0] * calibrated[1] == size[1] * calibrated[0]:
        return size[0] / calibrated[0]
    if np.abs(np.subtract(size, calibrated)).max() <= _PADDING_PX:
        return None
    fitting = []
    for exact, padded in ((0, 1), (1, 0)):
        side, rest = divmod(size[padded] * calibrated[exact], size[exact])
        if not rest and calibrated[padded] % _PADDING_PX == 0 and 0 < calibrated[padded] - side < _PADDING_PX:
            fitting.append(size[exact] / calibrated[exact])
    return fitting[0] if len(fitting) == 1 else None
