"""Does this calibration explain these keypoints? If not, which of the usual mistakes does?

Each mistake is undone in turn. It is named if the keypoints then fit, and fit clearly better than they do
as given, also with the cameras free to turn. Nothing is mended here: the files or the flags are wrong.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rig.anatomy import built_in_skeletons, skeleton_of
from rig.model.notes import Note
from rig.reconstruction.misfit import (
    ALL_PAIRS_UP_TO,
    ANIMAL_LENIENCE,
    WORST,
    Sample,
    at_best,
    camera_pairs,
    misfits,
)
from rig.reconstruction.zoom import NEXT_STEP, last_pixel
from triangulate import Camera, Floats, Ints

# Misfits. Two cameras that face each other, with no third, fit almost as well in each other's places.
_DOUBTFUL = 1.6
_DOUBTFUL_OF_TWO = 1.15
_FITS = 2.0
_NO_BODY = 3.0
# What undoing a mistake must leave of the misfit: as it is, and with the cameras free to turn.
_CLEARLY_BETTER = 0.7, 0.85
_LIKELIER = 1.25
_SUSPECTS = 4
# A smaller rescale looks like a camera that turned.
_LEAST_RESCALE = 1.12
# A smaller zoom still lets the views be matched, and `zoom.py` tests for it more strictly.
_LEAST_ZOOM = 1.2
# Zooms are searched up to a factor of 2.2, in or out. A phone's second step is 2.
_MOST_LOG_ZOOM = 0.8

ZOOMED = "pictures_zoomed"
"""The code of a zoom. Its fields are a rough `factor`, and the `camera`, or None for all."""

UNEXPLAINED = Note(
    "calibration_unexplained",
    "No two cameras agree on anyone, so the calibration does not hold for this trial. It is another rig's or "
    "another day's, a camera has moved, or the pictures were cropped or mirrored.",
    advice="Give this trial's --calibration, and check the pairing (--map) with --dry-run.",
)

_Change = Callable[[Floats, Camera], Floats]


@dataclass(frozen=True, eq=False)
class _Guess:
    undone: Sample
    cause: Note | None
    """None for a fault that reconstruction mends."""


def unexplained(sample: Sample, recordings: Sequence[str] = ()) -> Note | None:
    """Why the calibration and the keypoints don't belong together, if they don't.

    `recordings` are the files' names for the cameras. One camera that has moved is no such cause.
    """
    lenience = 1 if sample.skeleton.human else ANIMAL_LENIENCE
    given, pairs = misfits(sample), camera_pairs(sample.rig)
    by_camera = _of_cameras(np.median, at_best(given[0]), pairs)
    if not (by_camera > (_DOUBTFUL if (by_camera > 0).sum() > 2 else _DOUBTFUL_OF_TWO)).any():
        return None
    few = sample.select(_suspects_first(by_camera, pairs))
    names = dict(zip(sample.rig.names, recordings or sample.rig.names, strict=True))
    before = misfits(few)
    guesses = [*_pairings(few, names), *_skeletons(few)]
    for cameras in _amiss(before, camera_pairs(few.rig)):
        guesses += _pictures(few, cameras, [names[few.rig.names[i]] for i in cameras])
    gains = [_gain(before, misfits(guess.undone), lenience * _FITS) for guess in guesses]
    if max(gains) > 0:
        # In a symmetric rig, an exchange looks like mirrored pictures, and is far likelier.
        odds = [_LIKELIER if not g.cause or "cameras" in g.cause.fields else 1 for g in guesses]
        return guesses[int(np.argmax(np.multiply(gains, odds)))].cause
    return UNEXPLAINED if sample.skeleton.human and np.nanmin(at_best(given[1])) > _NO_BODY else None


def _of_cameras(reduce: Callable[[Floats], float], of_pairs: Floats, pairs: Ints) -> Floats:
    """(pair,) -> (camera,); 0 for one that was not compared."""
    known = np.isfinite(of_pairs)
    each = (of_pairs[known & (pairs == camera).any(axis=1)] for camera in range(int(pairs.max()) + 1))
    return np.array([reduce(values) if len(values) else 0 for values in each])


def _suspects_first(misfit: Floats, pairs: Ints) -> list[int]:
    """The cameras that fit worst, then the partners that they are judged by: a few, of any rig."""
    order = np.argsort(-misfit, kind="stable").tolist()
    partners = np.unique(pairs[np.isin(pairs, order[:2]).any(axis=1)])
    rest = sorted(order[_SUSPECTS:], key=lambda camera: camera not in partners)
    return [*order[:_SUSPECTS], *rest][:ALL_PAIRS_UP_TO]


def _amiss(misfit: Floats, pairs: Ints) -> Iterator[list[int]]:
    """Whose pictures to doubt: all, unless the others fit without the worst; and any that fits no other."""
    as_given, if_turned = map(at_best, misfit)
    everyone, others = [*range(pairs.max() + 1)], (pairs > 0).all(axis=1)
    if (as_given > _FITS).mean() >= 0.5 and not (others.any() and (as_given[others] < _FITS).all()):
        yield everyone
    fits_none = _of_cameras(np.min, as_given, pairs) > _FITS
    for camera in np.flatnonzero(fits_none & (_of_cameras(np.max, if_turned, pairs) > _FITS))[:_SUSPECTS]:
        yield [int(camera)]


def _gain(before: Floats, after: Floats, fits: float) -> float:
    """The log of the factor by which the misfit falls, summed over pairs; 0 unless that settles it."""
    # Keypoints that a guess throws out of a lens's reach have not been explained.
    after = np.where(np.isnan(after) & np.isfinite(before), WORST, after)
    logs = np.log(after / np.where(np.isnan(before) & np.isfinite(after), WORST, before))
    changed = (np.abs(logs) > 1e-6).any(axis=(0, 2))
    if not changed.any():
        return 0.0
    # A sound calibration is a degree or so off, which is left for `moved_by_person` to judge.
    as_given, if_turned = (np.nanmean(at_best(misfit[changed])) for misfit in after)
    if as_given > 2 * fits or if_turned > fits:
        return 0.0
    shares = np.exp(np.nanmean(logs[:, changed], axis=(1, 2)))
    # Through long lenses any change of the pictures looks like a turn, but not every camera has turned.
    if changed.sum() > 1 and changed.all() and np.nanmean(at_best(before[0])) > 2 * fits:
        shares[1] = 0
    return float(-np.log(shares[0]) * changed.sum()) if (shares < _CLEARLY_BETTER).all() else 0.0


def _pairings(sample: Sample, recordings: dict[str, str]) -> Iterator[_Guess]:
    """The suspects in any order, and any two cameras exchanged."""
    names, count = sample.rig.names, len(sample.rig)
    orders = {
        (*order, *range(_SUSPECTS, count)) for order in itertools.permutations(range(min(count, _SUSPECTS)))
    }
    for a, b in itertools.combinations(range(count), 2):
        orders.add(tuple({a: b, b: a}.get(camera, camera) for camera in range(count)))
    for order in sorted(orders)[1:]:
        moved = sorted((names[source], names[i]) for i, source in enumerate(order) if source != i)
        pairing = {recordings[source]: camera for source, camera in moved}
        how = "the other way round" if len(moved) == 2 else "in another order"
        cause = Note(
            "cameras_exchanged",
            f"The recordings of {_listed([source for source, _ in moved])} fit the calibration only {how}: "
            "the cameras have changed places or names.",
            {"cameras": dict(moved)},
            f"Pair them with --map {','.join(map('='.join, sorted(pairing.items())))}, or calibrate again.",
        )
        yield _Guess(replace(sample, pixels=sample.pixels[list(order)]), cause)


def _skeletons(sample: Sample) -> Iterator[_Guess]:
    """Files that don't name their points can be read under any skeleton with as many."""
    alike = {
        n: s.joints for n, s in built_in_skeletons().items() if len(s.joints) == len(sample.skeleton.joints)
    }
    for given in (name for name, joints in alike.items() if joints == sample.skeleton.joints):
        for name in sorted(alike.keys() - {given}):
            text = f"The keypoints make no body as {given}, and do as {name}."
            cause = Note("other_skeleton", text, {"skeleton": name}, f"Give --skeleton {name}.")
            yield _Guess(replace(sample, skeleton=skeleton_of(alike[name])), cause)


def _pictures(sample: Sample, cameras: list[int], recordings: list[str]) -> Iterator[_Guess]:
    """What is done to pictures between the camera and the detector."""
    whose = f"{recordings[0]}'s keypoints" if len(cameras) == 1 else "The keypoints"
    mirror, undone = sample.skeleton.mirror(), partial(_changed, sample, cameras)

    def guess(code: str, what: str, change: _Change) -> _Guess:
        text = (
            f"{whose} fit the calibration only if they are of pictures {what}. Find the keypoints in "
            "pictures like those that were calibrated, or calibrate with pictures like these."
        )
        return _Guess(undone(change), Note(code, text, {"recordings": recordings}))

    def flipped(pixels: Floats, camera: Camera) -> Floats:
        return np.asarray(pixels * (-1, 1) + last_pixel(camera) * (1, 0))

    yield _Guess(undone(lambda pixels, _: pixels[..., mirror, :]), None)
    # A detector takes a mirrored left arm for a right one. A program that mirrors its keypoints may not.
    for change in (flipped, lambda pixels, camera: flipped(pixels, camera)[..., mirror, :]):
        yield guess("pictures_mirrored", "that were mirrored, left to right", change)
    for what, change in _TURNS.items():
        yield guess("pictures_turned", f"that were turned {what}", change)
    (log_scale,) = _searched(lambda at: undone(lambda p, _: p / np.exp(at)), [-1.5], [1.5], 15)
    if abs(log_scale) > np.log(_LEAST_RESCALE):
        scale = np.exp(log_scale)
        width, height = last_pixel(sample.rig.cameras[cameras[0]]) + 1
        what = f"of another size: about {scale:.2f} times the {width:.0f}×{height:.0f} of the calibration"
        what += ", or cropped, which two cameras can't tell from that" * (len(sample.rig) == 2)
        yield guess("pictures_resized", what, lambda pixels, _: pixels / scale)
    yield from _zoom(sample, cameras, whose)
    # One camera's crop can't be told from its having turned, and of two cameras, some crop always fits.
    if len(cameras) > 2:
        reach = 0.5 * last_pixel(sample.rig.cameras[0])
        cut_px = _searched(lambda at: undone(lambda pixels, _: pixels + at), [0, 0], reach, 5)
        what = "that were cropped, by about {:.0f} px at the left and {:.0f} px at the top"
        yield guess(
            "pictures_cropped", what.format(*abs(cut_px).round(-1)), lambda pixels, _: pixels + cut_px
        )


def _zoom(sample: Sample, cameras: list[int], whose: str) -> Iterator[_Guess]:
    """Pictures that were enlarged about their middle, and kept their size."""

    def undone(log_zoom: Floats) -> Sample:
        def change(pixels: Floats, camera: Camera) -> Floats:
            middle = last_pixel(camera) / 2
            return np.asarray(middle + (pixels - middle) / np.exp(log_zoom))

        return _changed(sample, cameras, change)

    log_zoom = _searched(undone, [-_MOST_LOG_ZOOM], [_MOST_LOG_ZOOM], 9)
    factor = float(np.exp(log_zoom[0]))
    text = (
        f"{whose} fit the calibration only if they are of pictures that were zoomed to about {factor:.2f} "
        f"times their size, as image stabilisation does it. {NEXT_STEP}"
    )
    camera = sample.rig.names[cameras[0]] if len(cameras) == 1 else None
    if max(factor, 1 / factor) > _LEAST_ZOOM:
        yield _Guess(undone(log_zoom), Note(ZOOMED, text, {"factor": factor, "camera": camera}))


def _changed(sample: Sample, cameras: list[int], change: _Change) -> Sample:
    pixels = sample.pixels.copy()
    for camera in cameras:
        pixels[camera] = change(pixels[camera], sample.rig.cameras[camera])
    return replace(sample, pixels=pixels)


_TURNS: dict[str, _Change] = {
    "sideways, clockwise": lambda p, camera: p[..., ::-1] * (1, -1) + last_pixel(camera) * (0, 1),
    "sideways, anticlockwise": lambda p, camera: p[..., ::-1] * (-1, 1) + last_pixel(camera) * (1, 0),
    "upside down": lambda p, camera: last_pixel(camera) - p,
}


def _searched(
    undone: Callable[[Floats], Sample], low: Sequence[float], high: Sequence[float] | Floats, count: int
) -> Floats:
    """Where the misfit is least: on a grid, since it is flat away from the answer, and then by halving."""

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


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
