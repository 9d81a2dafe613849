"""Does this calibration explain these keypoints? If not, which of the usual mistakes does?

These mistakes are too large for the score test. So each is undone in turn, and is named if the keypoints then
fit, and fit clearly better than as given. Nothing is mended here: the files or the flags are wrong.
The limits were set on the tuning half of `benchmarks/causes.py`.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rig.anatomy import built_in_skeletons, skeleton_of
from rig.problems import Problem
from rig.reconstruction.misfit import (
    ANIMAL_LENIENCE,
    MOST_CAMERAS,
    WORST,
    Sample,
    camera_pairs,
    lower_quartile,
    misfits,
)
from rig.reconstruction.zoom import last_pixel
from triangulate import Camera, Floats, Ints

# The misfit under which a pair of cameras fits, as `balancing`'s do. At twice this it plainly fails.
_FITS = 1.8
# The misfit from which two cameras alone are looked into. Face to face, they nearly fit exchanged.
_DOUBTFUL_OF_TWO = 1.15
# The most that undoing a mistake may leave of the misfit, also with the cameras free to turn.
_CLEARLY_BETTER = 0.85
# The factor on an exchange's gain. In a symmetric rig it looks like mirrored pictures, and is far likelier.
_EXCHANGE_BONUS = 1.25
# So many of the worst cameras are tried in every order, which makes 23 guesses.
_SUSPECTS = 4
# The least factor of a rescale or zoom that is named here. A smaller one is left to the score test.
_LEAST_SCALE = 1.15
# The greatest such factor that is searched, either way: that from 4K to 480 lines.
_MOST_SCALE = 4.5

_Change = Callable[[Floats, Camera], Floats]
_Guess = tuple[Sample, Problem | None]
"""The sample with a mistake undone, and that mistake. It is None for one that reconstruction mends."""


def unexplained(sample: Sample, recordings: Sequence[str] = ()) -> Problem | None:
    """Why the calibration and the keypoints don't belong together, if they don't.

    `recordings` are the files' names for the cameras. One camera that has moved is no such cause.
    """
    given, pairs = misfits(sample), camera_pairs(sample.rig)
    by_camera = _by_camera(np.median, lower_quartile(given[0]), pairs)
    if not (by_camera > (_FITS if (by_camera > 0).sum() > 2 else _DOUBTFUL_OF_TWO)).any():
        return None
    few = sample.select(_suspects_first(by_camera, pairs))
    names = dict(zip(sample.rig.names, recordings or sample.rig.names, strict=True))
    before, fits = misfits(few), _FITS * (1 if sample.skeleton.human else ANIMAL_LENIENCE)
    guesses = [*_pairings(few, names), *_skeletons(few)]
    for cameras in _doubted_pictures(before, camera_pairs(few.rig)):
        guesses += _pictures(few, cameras, names)
    gains = [_gain(before, misfits(undone), fits) for undone, _ in guesses]
    if max(gains) > 0:
        odds = [_EXCHANGE_BONUS if not cause or "cameras" in cause.fields else 1 for _, cause in guesses]
        return guesses[int(np.argmax(np.multiply(gains, odds)))][1]
    no_body = sample.skeleton.human and np.nanmin(lower_quartile(given[1])) > 2 * _FITS
    return Problem("calibration_unexplained", frames=None) if no_body else None


def plainly_apart(sample: Sample) -> bool:
    """Whether a rig of just two cameras plainly fails to fit the people, though their bodies look sound.

    Such views are matched only by chance, and from those few the score test may find nothing, or a zoom.
    """
    of_two = len(sample.rig) == 2 and sample.skeleton.human
    return bool(of_two and lower_quartile(misfits(sample)[0])[0] > 2 * _FITS)


def _by_camera(reduce: Callable[[Floats], float], of_pairs: Floats, pairs: Ints) -> Floats:
    """(pair,) -> (camera,), with 0 for a camera that was not compared."""
    known = np.isfinite(of_pairs)
    each = (of_pairs[known & (pairs == camera).any(axis=1)] for camera in range(int(pairs.max()) + 1))
    return np.array([reduce(values) if len(values) else 0 for values in each])


def _suspects_first(misfit: Floats, pairs: Ints) -> list[int]:
    """A few cameras of any rig: those that fit worst, and then the partners that they were judged by."""
    order = np.argsort(-misfit, kind="stable").tolist()
    partners = np.unique(pairs[np.isin(pairs, order[:2]).any(axis=1)])
    rest = sorted(order[_SUSPECTS:], key=lambda camera: camera not in partners)
    return [*order[:_SUSPECTS], *rest][:MOST_CAMERAS]


def _doubted_pictures(misfit: Floats, pairs: Ints) -> Iterator[list[int]]:
    """Yield all cameras, unless the rest fit without the first; and each camera that fits no other."""
    as_given, if_turned = map(lower_quartile, misfit)
    others = (pairs > 0).all(axis=1)
    if (as_given > _FITS).mean() >= 0.5 and not (others.any() and (as_given[others] < _FITS).all()):
        yield [*range(pairs.max() + 1)]
    fits_none = _by_camera(np.min, as_given, pairs) > _FITS
    for camera in np.flatnonzero(fits_none & (_by_camera(np.max, if_turned, pairs) > _FITS))[:_SUSPECTS]:
        yield [int(camera)]


def _gain(before: Floats, after: Floats, fits: float) -> float:
    """The log of the factor by which the misfit falls, summed over pairs. It is 0 unless they then fit."""
    # Keypoints that a guess throws out of a lens's reach have not been explained.
    after = np.where(np.isnan(after) & np.isfinite(before), WORST, after)
    logs = np.log(after / np.where(np.isnan(before) & np.isfinite(after), WORST, before))
    changed = (np.abs(logs) > 1e-6).any(axis=(0, 2))
    if not changed.any():
        return 0.0
    # A sound calibration is a degree or so off, which is left for the score test to judge.
    as_given, if_turned = (np.nanmean(lower_quartile(misfit[changed])) for misfit in after)
    if as_given > 2 * fits or if_turned > fits:
        return 0.0
    shares = np.exp(np.nanmean(logs[:, changed], axis=(1, 2)))
    # Through long lenses any change of the pictures looks like a turn, but not every camera has turned.
    if changed.sum() > 1 and changed.all() and np.nanmean(lower_quartile(before[0])) > 2 * fits:
        shares[1] = 0
    return float(-np.log(shares[0]) * changed.sum()) if (shares < _CLEARLY_BETTER).all() else 0.0


def _pairings(sample: Sample, recordings: dict[str, str]) -> Iterator[_Guess]:
    """Yield the suspects in every order, and every two cameras exchanged."""
    names, count = sample.rig.names, len(sample.rig)
    orders = {
        (*order, *range(_SUSPECTS, count)) for order in itertools.permutations(range(min(count, _SUSPECTS)))
    }
    for a, b in itertools.combinations(range(count), 2):
        orders.add(tuple({a: b, b: a}.get(camera, camera) for camera in range(count)))
    for order in sorted(orders)[1:]:
        moved = dict(sorted((names[source], names[i]) for i, source in enumerate(order) if source != i))
        pairing = ",".join(sorted(f"{recordings[source]}={camera}" for source, camera in moved.items()))
        cause = Problem("cameras_exchanged", cameras=moved, two=len(moved) == 2, pairing=pairing)
        yield replace(sample, pixels=sample.pixels[list(order)]), cause


def _skeletons(sample: Sample) -> Iterator[_Guess]:
    """Files that don't name their points can be read under any skeleton with as many."""
    joints = sample.skeleton.joints
    alike = {name: s.joints for name, s in built_in_skeletons().items() if len(s.joints) == len(joints)}
    for given, name in itertools.permutations(sorted(alike), 2):
        if alike[given] == joints:
            cause = Problem("other_skeleton", given=given, skeleton=name)
            yield replace(sample, skeleton=skeleton_of(alike[name])), cause


def _pictures(sample: Sample, cameras: list[int], names: dict[str, str]) -> Iterator[_Guess]:
    """Yield what may have been done to these cameras' pictures. `names` has each camera's recording."""
    recordings = [names[sample.rig.names[camera]] for camera in cameras]
    whose = Problem("keypoints_of", recording=recordings[0] if len(cameras) == 1 else None)
    fields = {"whose": whose, "recordings": recordings}
    twins, undone = sample.skeleton.mirror(), partial(_changed, sample, cameras)
    # A detector takes a mirrored left arm for a right one. A program that mirrors its keypoints may not.
    yield undone(lambda pixels, _: pixels[..., twins, :]), None
    yield undone(_mirrored), Problem("pictures_mirrored", **fields)
    yield (
        undone(lambda p, camera: _mirrored(p, camera)[..., twins, :]),
        Problem("pictures_mirrored", **fields),
    )
    for quarters in 1, 2, 3:
        cause = Problem("pictures_turned", sideways=quarters != 2, clockwise=quarters == 1, **fields)
        yield undone(partial(_turned_back, quarters)), cause

    size_px = last_pixel(sample.rig.cameras[cameras[0]]) + 1
    if scale := _best_scale(lambda scale: undone(lambda pixels, _: pixels / scale)):
        cause = Problem("pictures_resized", scale=scale, size=size_px, two=len(sample.rig) == 2, **fields)
        yield undone(lambda pixels, _: pixels / scale), cause
    if zoom := _best_scale(lambda zoom: undone(partial(_zoomed_back, zoom))):
        factors = dict.fromkeys([sample.rig.names[cameras[0]]] if len(cameras) == 1 else names, zoom)
        cause = Problem(
            "pictures_zoomed", zoom=Problem("large_zoom", whose=whose, factor=zoom), factors=factors
        )
        yield undone(partial(_zoomed_back, zoom)), cause
    # One camera's crop can't be told from its having turned, and of two cameras, some crop always fits.
    if len(cameras) > 2:
        cut_px = _least_misfit(lambda at: undone(lambda pixels, _: pixels + at), 0 * size_px, size_px / 2, 5)
        cause = Problem("pictures_cropped", cut_px=abs(cut_px).round(-1), **fields)
        yield undone(lambda pixels, _: pixels + cut_px), cause


def _changed(sample: Sample, cameras: list[int], change: _Change) -> Sample:
    pixels = sample.pixels.copy()
    for camera in cameras:
        pixels[camera] = change(pixels[camera], sample.rig.cameras[camera])
    return replace(sample, pixels=pixels)


def _mirrored(pixels: Floats, camera: Camera) -> Floats:
    return np.asarray(pixels * (-1, 1) + last_pixel(camera) * (1, 0))


def _turned_back(quarters: int, pixels: Floats, camera: Camera) -> Floats:
    """From pixels in a picture that was turned clockwise by so many quarter turns."""
    middle = last_pixel(camera) / 2
    from_middle = pixels - (middle[::-1] if quarters % 2 else middle)
    return np.asarray(middle + from_middle @ np.linalg.matrix_power([[0, -1], [1, 0]], quarters))


def _zoomed_back(factor: float, pixels: Floats, camera: Camera) -> Floats:
    middle = last_pixel(camera) / 2
    return np.asarray(middle + (pixels - middle) / factor)


def _best_scale(undone: Callable[[float], Sample]) -> float | None:
    """The factor whose undoing fits best, unless it is near 1."""
    reach = np.log([_MOST_SCALE])
    (log_scale,) = _least_misfit(lambda at: undone(np.exp(at[0])), -reach, reach, 15)
    return float(np.exp(log_scale)) if abs(log_scale) > np.log(_LEAST_SCALE) else None


def _least_misfit(undone: Callable[[Floats], Sample], low: Floats, high: Floats, count: int) -> Floats:
    """Where the misfit is least. It is flat away from there, so a grid comes before a compass search."""

    def misfit(at: Floats) -> float:
        sample = undone(at)
        few_frames = replace(sample, pixels=sample.pixels[:, ::4])
        return float(np.log(np.nan_to_num(misfits(few_frames)[0], nan=WORST)).mean())

    axes, steps = np.linspace(low, high, count, retstep=True)
    best = min(map(np.array, itertools.product(*axes.T)), key=misfit)
    for share in 0.5 ** np.arange(1, 6):
        best = min(
            [best, *(best + sign * step for step in share * np.diag(steps) for sign in (-1, 1))], key=misfit
        )
    return best
