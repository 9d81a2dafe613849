"""Why no board was read: too small, no markers on it, or not there."""

from collections.abc import Iterable

import cv2
import numpy as np

from calib_boards.board import BoardError, Floats, Picture

READABLE_SQUARE_PX = 25


class UnsettledError(BoardError):
    """No board was seen, or too little of one. More pictures may settle it."""


def why_unread(pictures: Iterable[Picture]) -> UnsettledError:
    sizes = [size for picture in pictures if (size := _chequer_px(picture))]
    if not sizes:
        return UnsettledError(
            "No board was found. Check that the pictures show a ChArUco board, sharp and evenly lit, and not "
            f"too small: a square needs about {READABLE_SQUARE_PX} px.",
            code="board_not_found",
        )
    if max(sizes) < READABLE_SQUARE_PX:
        return too_small(max(sizes))
    return UnsettledError(
        "There is a chequered board, but no marker on it can be read. If it has markers, move it more "
        "slowly, and check the focus.",
        code="board_markers_unread",
    )


def too_small(square_px: float) -> UnsettledError:
    return UnsettledError(
        f"The board is too small to read: its squares are about {square_px:.0f} px in the pictures, and need "
        f"about {READABLE_SQUARE_PX}. Bring it closer, or print a larger one.",
        code="board_too_small",
        square_px=square_px,
    )


def _chequer_px(picture: Picture) -> float | None:
    """The spacing of a lattice of X-shaped corners, if the picture holds one."""
    points = _crossings(picture)
    if len(points) < 9:
        return None
    offsets = points[None] - points[:, None]
    order = np.linalg.norm(offsets, axis=-1).argsort(axis=1)[:, 1:7]
    near = np.take_along_axis(offsets, order[..., None], axis=1)
    length = np.linalg.norm(near, axis=-1)
    # On a lattice the nearest neighbours come in opposite pairs.
    opposed = (
        np.linalg.norm(near[:, :4, None] + near[:, None], axis=-1).min(axis=2) < 0.2 * length[:, :4]
    ).all(1)
    return float(np.median(length[opposed, 3])) if opposed.sum() >= 2 else None


def _crossings(picture: Picture) -> Floats:
    soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.8)
    strength = np.zeros_like(soft)
    for x, y in ((3, 0), (2, 2)):
        a, b, c, d = (np.roll(soft, shift, (0, 1)) for shift in ((x, y), (-x, -y), (-y, x), (y, -x)))
        strength = np.maximum(strength, np.abs(a + b - c - d) / 2 - np.abs(a - b) - np.abs(c - d))
    peaks = (strength == cv2.dilate(strength, np.ones((5, 5), np.uint8))) & (
        strength > max(12, strength.max() / 4)
    )
    strongest = np.argsort(-strength[peaks])[:600]
    return np.argwhere(peaks)[strongest].astype(np.float64)
