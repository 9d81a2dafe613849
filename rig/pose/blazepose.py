"""MediaPipe's BlazePose: a detector that looks for faces, and 33 landmarks."""

from collections.abc import Sequence

import cv2
import numpy as np

from rig.anatomy import built_in_skeletons
from rig.errors import InputError
from rig.pose.model import AnyPicture, Region, Sighting
from rig.pose.network import Network, Tensor
from triangulate import Floats

_LEAST_CHANCE = 0.5
_LANDMARKS = 39
_WINDOW = np.arange(-3, 4)
# The centre of each cell of three grids, row by row, once for each box that the cell predicts.
_ANCHORS = np.concatenate(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, boxes, axis=0)
        for cells, boxes in ((28, 2), (14, 2), (7, 6))
    ]
)


class BlazePose:
    def __init__(self, detector: Network, landmarks: Network) -> None:
        self._detector, self._landmarks = detector, landmarks
        self.joints = built_in_skeletons()["blazepose"].joints
        self.device = landmarks.device

    def detect(self, picture: AnyPicture, tilt_rad: float) -> list[Region]:
        size, longest = self._detector.size, max(picture.shape[:2])
        # Shrunk first, with averaging: sampling a tenth of the pixels would alias a face away.
        scale = min(1.0, 2 * size[0] / longest)
        small = np.asarray(
            cv2.resize(np.asarray(picture), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8
        )
        whole = Region(np.array(small.shape[1::-1]) / 2, longest * scale, tilt_rad)
        shown = whole.crop(small, size)[None, ..., ::-1].astype(np.float32)
        outputs = self._detector(shown / 127.5 - 1, singly=True)
        boxes = _output(outputs, 12 * len(_ANCHORS)).reshape(-1, 6, 2).astype(np.float64)
        chances = _sigmoid(_output(outputs, len(_ANCHORS)).ravel())
        anchors = _ANCHORS * size
        faces = np.hstack([anchors + boxes[:, 0] - boxes[:, 1] / 2, boxes[:, 1]])
        likely = np.flatnonzero(chances > _LEAST_CHANCE)
        kept = likely[list(cv2.dnn.NMSBoxes(faces[likely].tolist(), chances[likely].tolist(), 0, 0.3))]
        return [_region(*whole.to_picture(anchors[i] + boxes[i, 2:4], size) / scale) for i in kept]

    def estimate(self, crops: Sequence[tuple[AnyPicture, Region]]) -> list[Sighting | None]:
        size = self._landmarks.size
        batch = np.stack(
            [cv2.cvtColor(region.crop(picture, size), cv2.COLOR_BGR2RGB) for picture, region in crops]
        )
        outputs = self._landmarks(batch / np.float32(255))
        landmarks = _output(outputs, 5 * _LANDMARKS).reshape(-1, _LANDMARKS, 5).astype(np.float64)
        points = _refined(landmarks[..., :2], _output(outputs, 64 * 64 * _LANDMARKS), size[0])
        seen = _sigmoid(landmarks[..., 3:].min(axis=-1, keepdims=True)) > _LEAST_CHANCE
        sightings: list[Sighting | None] = []
        for i, chance in enumerate(_output(outputs, 1).ravel()):
            pixels = crops[i][1].to_picture(points[i], size)
            joints = np.where(seen[i], pixels, np.nan)[: len(self.joints)]
            sightings.append(Sighting(joints, _region(*pixels[33:35])) if chance > _LEAST_CHANCE else None)
        return sightings


def _region(mid_hip: Floats, above_head: Floats) -> Region:
    x, y = above_head - mid_hip
    return Region(mid_hip, 2.5 * float(np.hypot(x, y)), float(np.arctan2(x, -y)))


def _output(outputs: list[Tensor], values: int) -> Tensor:
    """Exports name their outputs as they like, but no two outputs are of one size."""
    for output in outputs:
        if output[0].size == values:
            return output
    shapes = ", ".join(str(output.shape[1:]) for output in outputs)
    raise InputError("not_blazepose", shapes=shapes)


def _refined(points: Floats, heatmaps: Tensor, side_px: int) -> Floats:
    """Move each of (crop, landmark, 2) to its heatmap's centroid nearby, where the heatmap has a peak."""
    cells = heatmaps.shape[1]
    near = np.floor(np.nan_to_num(points) * cells / side_px).astype(int)[..., None] + _WINDOW
    x, y = near[..., 0, None, :], near[..., 1, :, None]
    crop, landmark = np.indices(points.shape[:2])[..., None, None]
    inside = (x >= 0) & (x < cells) & (y >= 0) & (y < cells)
    heat = inside * _sigmoid(heatmaps[crop, y.clip(0, cells - 1), x.clip(0, cells - 1), landmark])
    total = np.maximum(heat.sum(axis=(-1, -2)), 1e-9)
    centroids = np.stack([(heat * axis).sum(axis=(-1, -2)) / total for axis in (x, y)], axis=-1)
    peaked = heat.max(axis=(-1, -2)) >= _LEAST_CHANCE
    return np.where(peaked[..., None], centroids * side_px / cells, points)


def _sigmoid(logits: Tensor | Floats) -> Floats:
    """numba imports SciPy in another thread while a model loads, and a second import could deadlock."""
    return np.asarray((1 + np.tanh(logits / 2)) / 2)
