"""MediaPipe's full-range face detector on some frames of a video. `export.py` runs it in its own Python.

It prints, as JSON and by frame, the left, top, width and height of each face.
"""

import json
import sys

import cv2
import numpy as np
from mediapipe.python.solutions.face_detection import FaceDetection

TILE_PX, STEP_PX = 540, 340
"""The detector finds no face under about a twentieth of what it is shown, so it is shown tiles."""


def faces(detector, picture):
    boxes, scores = [], []
    tops, lefts = (np.linspace(0, n - TILE_PX, 1 + -(-(n - TILE_PX) // STEP_PX)) for n in picture.shape[:2])
    for left, top in ((int(x), int(y)) for x in lefts for y in tops):
        tile = cv2.cvtColor(picture[top : top + TILE_PX, left : left + TILE_PX], cv2.COLOR_BGR2RGB)
        for face in detector.process(tile).detections or ():
            box = face.location_data.relative_bounding_box
            x, y, width, height = (round(TILE_PX * v) for v in (box.xmin, box.ymin, box.width, box.height))
            boxes.append([left + x, top + y, width, height])
            scores.append(face.score[0])
    return [boxes[n] for n in cv2.dnn.NMSBoxes(boxes, scores, 0, 0.3)]


def main(every, *paths):
    found = {}
    with FaceDetection(min_detection_confidence=0.5, model_selection=1) as detector:
        for path in paths:
            video, found[path] = cv2.VideoCapture(path), {}
            for frame in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT))):
                if video.grab() and frame % int(every) == 0:
                    found[path][frame] = faces(detector, video.retrieve()[1])
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
