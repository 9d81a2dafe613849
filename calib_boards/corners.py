"""Corners to a small fraction of a pixel, and proof that each is one.

Around a corner the print looks the same when turned half a turn, out to the markers' black borders. The
corner is the point about which the picture does too. Blur, exposure and ink spread keep that symmetry, and
the long arms of the cross give far more edge to measure than the few pixels between two markers.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from calib_boards.board import Floats, Ints, Picture

_SAMPLES = 16
_ARM = 0.4
"""How far along the edges the patch reaches, in squares."""
_AXIS = np.linspace(-_ARM, _ARM, _SAMPLES)
_SPACING = _AXIS[1] - _AXIS[0]
_X, _Y = np.meshgrid(_AXIS, _AXIS)
_PATCH = np.stack([_X.ravel(), _Y.ravel(), np.ones(_X.size)]).astype(np.float32)
_INNER_X, _INNER_Y = _X[1:-1, 1:-1].ravel(), _Y[1:-1, 1:-1].ravel()
_FROM_EDGE = np.minimum(np.abs(_INNER_X), np.abs(_INNER_Y))
_QUARTERS = np.array(
    [(x * _INNER_X > 0) & (y * _INNER_Y > 0) for x, y in ((-1, -1), (1, 1), (-1, 1), (1, -1))]
)


def local_maps(places: Floats, anchors: Floats, anchor_pixels: Floats) -> Floats:
    """(place, 3, 3): a homography from squares about each place to pixels.

    Each is fitted to the anchors near it, so that together they follow a bent lens.
    """
    middle, spread = anchor_pixels.mean(axis=0), anchor_pixels.std(axis=0).max() + 1e-9
    origin = anchors.mean(axis=0)
    source = np.column_stack([anchors - origin, np.ones(len(anchors))])
    target = (anchor_pixels - middle) / spread
    rows = np.zeros((len(anchors), 2, 9))
    rows[:, 0, :3] = rows[:, 1, 3:6] = source
    rows[:, :, 6:8] = -target[:, :, None] * source[:, None, :2]
    rows[:, :, 8] = target
    weights = 1 / (2 + ((places[:, None] - anchors) ** 2).sum(axis=-1)) ** 3
    normal = (weights @ (rows.transpose(0, 2, 1) @ rows).reshape(-1, 81)).reshape(-1, 9, 9)
    maps = np.ones((len(places), 9))
    maps[:, :8] = np.linalg.solve(normal[:, :8, :8] + 1e-14 * np.eye(8), normal[:, :8, 8:])[..., 0]
    to_pixels = np.array([[spread, 0, middle[0]], [0, spread, middle[1]], [0, 0, 1]])
    local = to_pixels @ maps.reshape(-1, 3, 3)
    local[:, :, 2] += (local[:, :, :2] @ (places - origin)[:, :, None])[..., 0]
    return np.asarray(local / local[:, 2:, 2:])


def refine(picture: Picture, maps: Floats, margin: float) -> tuple[Floats, Floats]:
    """Settle each of `local_maps` on its corner. `margin` is the clear space beside an edge, in squares.

    Returns (corner, 2) pixels, NaN where there is no clean corner, and each one's contrast: positive where
    the square to its top left is light.
    """
    low, high = _extent(maps, picture.shape)
    if (high - low < 4).any():
        return np.full((len(maps), 2), np.nan), np.zeros(len(maps))
    # A patch's samples lie a few pixels apart on a large board, and must not skip what is between them.
    square_px = np.median(np.linalg.norm(maps[:, :2, :2] - maps[:, :2, 2:] * maps[:, 2:, :2], axis=1).min(1))
    region = picture[low[1] : high[1], low[0] : high[0]].astype(np.float32)
    region = np.asarray(cv2.GaussianBlur(region, (0, 0), float(np.clip(0.5 * square_px * _SPACING, 0.6, 8))))
    maps = maps.copy()
    maps[:, :2] -= low[:, None] * maps[:, 2:]
    # Short of the markers: a board drawn on a pixel grid has them off centre, and they would drag the corner.
    weights = np.clip((0.85 * margin - _FROM_EDGE) / _SPACING + 0.5, 0, 1).astype(np.float32)
    moved = np.zeros((len(maps), 2))
    for attempt in range(8):
        patches = _patches(region, maps)
        step, misfit = _towards_symmetry(patches, weights)
        maps[:, :, 2] += (maps[:, :, :2] @ step[:, :, None])[..., 0]
        moved += step
        contrast, clean = _contrast(patches, margin)
        plausible = clean & (np.abs(moved).max(axis=1) < 0.25)
        settled = np.abs(step).max(axis=1) < 0.002
        if settled[plausible].all() and (plausible.all() or attempt > 1):
            break
    pixels = maps[:, :2, 2] / maps[:, 2:, 2] + low
    edge_px = max(3.0, 0.25 * square_px)
    inside = ((pixels > edge_px) & (pixels < np.subtract(picture.shape[::-1], 1 + edge_px))).all(axis=1)
    good = plausible & settled & inside & (misfit < 0.22 * np.abs(contrast))
    return np.where(good[:, None], pixels, np.nan), contrast


def _extent(maps: Floats, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    reach = maps @ np.array([[-0.8, 0.8, 0.8, -0.8], [-0.8, -0.8, 0.8, 0.8], [1, 1, 1, 1]])
    pixels = np.nan_to_num(reach[:, :2] / reach[:, 2:])
    low, high = pixels.min(axis=(0, 2)), pixels.max(axis=(0, 2))
    return np.clip(low, 0, shape[::-1]).astype(np.int64), np.clip(high, 0, shape[::-1]).astype(np.int64)


def _patches(region: NDArray[np.float32], maps: Floats) -> NDArray[np.float32]:
    places = maps.astype(np.float32) @ _PATCH
    x, y = places[:, 0] / places[:, 2], places[:, 1] / places[:, 2]
    sampled = cv2.remap(region, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(sampled, np.float32).reshape(-1, _SAMPLES, _SAMPLES)


def _towards_symmetry(patches: NDArray[np.float32], weights: NDArray[np.float32]) -> tuple[Floats, Floats]:
    """A Gauss-Newton step in squares, and the RMS difference of each patch from itself turned."""
    turned = patches[:, ::-1, ::-1]
    even = patches + turned
    terms = np.stack(
        [
            even[:, 1:-1, 2:] - even[:, 1:-1, :-2],
            even[:, 2:, 1:-1] - even[:, :-2, 1:-1],
            (patches - turned)[:, 1:-1, 1:-1],
        ],
        axis=1,
    ).reshape(len(patches), 3, -1)
    sums = ((terms * weights) @ terms.transpose(0, 2, 1)).astype(np.float64)
    step = np.linalg.solve(sums[:, :2, :2] + np.eye(2), sums[:, :2, 2:])[..., 0]
    # Central differences flatten an edge only two samples wide, so the full step would overshoot.
    return np.clip(-1.8 * _SPACING * step, -0.1, 0.1), np.sqrt(sums[:, 2, 2] / weights.sum())


def _contrast(patches: NDArray[np.float32], margin: float) -> tuple[Floats, NDArray[np.bool_]]:
    """Light less dark beside the edges, and whether all four quarters take part in that."""
    quarters = _QUARTERS & (margin > _FROM_EDGE)
    means = patches[:, 1:-1, 1:-1].reshape(len(patches), -1) @ (quarters / quarters.sum(axis=1)[:, None]).T
    contrast = (means[:, 0] + means[:, 1] - means[:, 2] - means[:, 3]) / 2
    uneven = np.abs(means[:, 0] - means[:, 1]) + np.abs(means[:, 2] - means[:, 3])
    return contrast, np.abs(contrast) > np.maximum(4, uneven)
