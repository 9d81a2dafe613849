"""The contact sheet of an exported trial: frames from all over each of its videos, to be looked over."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from rig.model.motion import Picture
from rig.report.drawing import draw_caption, mosaic

CONTACT_SHEET = "contact-sheet.jpg"

_COLUMNS = 8
_MOST_ROWS = 4
"""For each camera."""
_FRAMES_A_SECOND = 2
_TILE_PX = 480
"""The longer side of each frame."""
_HEADING = "Look for heads, name tags and writing. These are only some frames: this is no proof of anonymity."


def sheet_frames(time_s: Sequence[float]) -> set[int]:
    """Whole rows of them, from the first frame to the last."""
    rows = int(np.clip(np.ceil((time_s[-1] - time_s[0]) * _FRAMES_A_SECOND / _COLUMNS), 1, _MOST_ROWS))
    return set(np.linspace(0, len(time_s) - 1, rows * _COLUMNS).round().astype(int).tolist())


def sheet_tile(picture: Picture, caption: str) -> Picture:
    size = [max(1, round(side * _TILE_PX / max(picture.shape[:2]))) for side in picture.shape[1::-1]]
    tile = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
    draw_caption(tile, caption)
    return tile


def contact_sheet(tiles: Mapping[str, Sequence[Picture]]) -> bytes:
    """A JPEG, with the rows of one camera after those of another."""
    heading = np.zeros((32, _COLUMNS * _TILE_PX, 3), np.uint8)
    draw_caption(heading, _HEADING)
    blocks = [mosaic(own, _COLUMNS) for own in tiles.values()]
    width = max(block.shape[1] for block in blocks)
    padded = [np.pad(block, ((0, 0), (0, width - block.shape[1]), (0, 0))) for block in blocks]
    return cv2.imencode(".jpg", np.vstack([heading[:, :width], *padded]))[1].tobytes()
