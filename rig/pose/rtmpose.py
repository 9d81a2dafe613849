"""RTMPose and RTMW, with YOLOX to find the people, as MMDeploy exports them."""

from collections.abc import Sequence

import cv2
import numpy as np

from rig.anatomy import built_in_skeletons
from rig.errors import InputError
from rig.pose.extent import room_for_body
from rig.pose.model import AnyPicture, Region, Sighting, turning
from rig.pose.network import Network
from triangulate import Floats

_SKELETONS = {26: "halpe-26", 17: "coco-17", 133: "coco-133"}
_OF_THE_BODY = {133: 23}
"""How many points come before those of the face and hands, which are often hidden."""
_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)
_LETTERBOX = 114
_LEAST_SCORE = 0.3
_MARGIN = 1.25
# Joints lie inside the outline that the detector's boxes, and so the training crops, enclose.
_OUTLINE = 1.15


class RTMPose:
    def __init__(self, detector: Network, pose: Network) -> None:
        self._detector, self._pose = detector, pose
        self.device = pose.device
        outputs = pose(np.zeros((1, *pose.size[::-1], 3), np.float32))
        count = outputs[0].shape[1] if [output.ndim for output in outputs] == [3, 3] else 0
        if count not in _SKELETONS:
            shapes = ", ".join(str(output.shape[1:]) for output in outputs)
            raise InputError("not_rtmpose", shapes=shapes)
        self.joints = built_in_skeletons()[_SKELETONS[count]].joints

    def detect(self, picture: AnyPicture, tilt_rad: float) -> list[Region]:
        picture, centre = np.asarray(picture), np.array(picture.shape[1::-1]) / 2
        width, height = np.rint(np.abs(turning(tilt_rad)) @ (2 * centre)).astype(int).tolist()
        whole = Region(centre, height, tilt_rad)
        upright = whole.crop(picture, (width, height), _LETTERBOX) if tilt_rad else picture
        scale = min(self._detector.size[0] / width, self._detector.size[1] / height)
        small = cv2.resize(upright, (int(width * scale), int(height * scale)))
        boxed = np.full((1, *self._detector.size[::-1], 3), _LETTERBOX, np.float32)
        boxed[0, : small.shape[0], : small.shape[1]] = small
        outputs = self._detector(boxed, singly=True)
        found = next((output[0] for output in outputs if output.ndim == 3 and output.shape[2] == 5), None)
        if found is None:
            raise InputError("yolox_export_unusable")
        best_first = found[np.argsort(-found[:, 4], kind="stable")].astype(np.float64)
        corners = best_first[best_first[:, 4] > _LEAST_SCORE, :4].reshape(-1, 2, 2) / scale
        return [
            self._region(whole.to_picture(box.mean(axis=0), (width, height)), box[1] - box[0], tilt_rad)
            for box in corners
        ]

    def estimate(self, crops: Sequence[tuple[AnyPicture, Region]]) -> list[Sighting | None]:
        size = self._pose.size
        batch = np.stack(
            [cv2.cvtColor(region.crop(picture, size), cv2.COLOR_BGR2RGB) for picture, region in crops]
        )
        # A row at a time: NumPy is slow to repeat three numbers along an axis.
        mean, deviation = (np.tile(each, (size[0], 1)) for each in (_MEAN, _DEVIATION))
        # One vector of scores along x, which is the shorter, and one along y, at two bins a pixel.
        vectors = sorted(self._pose((batch - mean) / deviation), key=lambda vector: vector.shape[-1])
        points = np.stack([vector.argmax(axis=-1) / 2 for vector in vectors], axis=-1)
        scores = np.minimum(*(vector.max(axis=-1) for vector in vectors))
        # Some of RTMW's networks score up to about 10, and others up to 1 as RTMPose does.
        full = scores.max(axis=1, keepdims=True).clip(1) if len(self.joints) in _OF_THE_BODY else 1
        points[~(scores > _LEAST_SCORE * full)] = np.nan
        return [self._sighting(region, own) for (_, region), own in zip(crops, points, strict=True)]

    def _sighting(self, region: Region, points: Floats) -> Sighting | None:
        # The network answers for any crop, an empty one too; only its scores tell.
        body = points[: _OF_THE_BODY.get(len(points))]
        if np.isfinite(body[:, 0]).sum() < len(body) / 3:
            return None
        size = self._pose.size
        low, high = room_for_body(points, self.joints)
        sides_px = _OUTLINE * (high - low) * region.height_px / size[1]
        following = self._region(region.to_picture((low + high) / 2, size), sides_px, region.tilt_rad)
        return Sighting(region.to_picture(points, size), following)

    def _region(self, centre_px: Floats, sides_px: Floats, tilt_rad: float) -> Region:
        width, height = self._pose.size
        return Region(centre_px, _MARGIN * max(sides_px[1], sides_px[0] * height / width), tilt_rad)
