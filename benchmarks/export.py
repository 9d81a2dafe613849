"""Whether `rig export --videos` covers every head, and what it costs: `python benchmarks/export.py [FOLDER]`.

The check is a face detector that the export never sees, before and after. Each recording is exported with
BlazePose's keypoints of everyone, and with OpenPose's of one person alone.
FACES_PYTHON is a Python that has mediapipe 0.10.21. A FOLDER keeps the exports and the detections.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np

import capture
import rig
from rig.pipeline.export.videos import write_covered_videos
from rig.privacy.cover import GREY
from rig.progress import silent
from rig.report.drawing import mosaic
from rig.store.keypoints import read_keypoints
from rig.store.trials import only_trial
from rig.store.weights import find_weights
from tests.rig.scenes import unpack_openpose

DATA = Path(os.environ["RIG_TEST_DATA"])
MODEL = DATA / "models/blazepose"
EVERY = 5
"""The face detector is shown every fifth frame."""
FACE = ("nose", "left_eye", "right_eye", "left_ear", "right_ear")
LONG_REPEATS = 18
"""The long video lasts 30 s."""


def is_grey(picture):
    return np.abs(picture.astype(np.int16) - GREY).max(axis=-1) < 8


def faces_in(videos):
    command = [os.environ["FACES_PYTHON"], Path(__file__).with_name("export_faces.py"), str(EVERY), *videos]
    return list(json.loads(subprocess.run(command, capture_output=True, check=True).stdout).values())


def openpose(name, folder):
    if not (folder / name / "openpose").exists():
        unpack_openpose(DATA / "motion" / name, folder / name)
    return read_keypoints(only_trial(folder / name).keypoints, {}, "body-25b", 60)[0]


def largest_only(keypoints):
    """Written over OpenPose's files, as from a tool that follows one person and overlooks the rest."""
    for file in keypoints.rglob("*.json"):
        people = json.loads(file.read_text())["people"]
        people.sort(key=lambda person: -np.ptp([y for y in person["pose_keypoints_2d"][1::3] if y] or [0]))
        file.write_text(json.dumps({"people": people[:1]}))


def exported(name, one_person, folder):
    trial = folder / f"{name}-{'one' if one_person else 'all'}"
    if not trial.exists():
        shutil.copytree(DATA / "motion" / name / "videos", trial / "videos")
        shutil.copy(DATA / "motion" / name / "Calib.qca.txt", trial)
        if one_person:
            largest_only(unpack_openpose(DATA / "motion" / name, trial))
    flags = {"model": MODEL, "key": folder / "key.json"} | ({"skeleton": "body-25b"} if one_person else {})
    (done,) = rig.export(trial, folder / f"{trial.name}-export", videos=True, **flags).trials.values()
    return done


def face_points(views, frame):
    """(point, 2): everyone's nose, eyes and ears, by all these keypoints of one camera."""
    points = [v.pixels[v.frame == frame][:, list(map(v.skeleton.joints.index, FACE))] for v in views]
    points = np.concatenate(points).reshape(-1, 2)
    return points[np.isfinite(points[:, 0])]


def on_a_head(box, points):
    """The detector also takes knees and chests for faces."""
    return bool(((points >= box[:2]) & (points <= np.add(box[:2], box[2:]))).all(axis=1).any())


def cut(picture, box):
    x, y, width, height = box
    return picture[max(y, 0) : y + height, max(x, 0) : x + width]


def check(name, folder):
    before, theirs = faces_in(sorted((DATA / "motion" / name).glob("videos/*.mp4"))), openpose(name, folder)
    exports = {"BlazePose's": exported(name, False, folder), "one person's": exported(name, True, folder)}
    ours = read_keypoints(only_trial(exports["BlazePose's"]).keypoints, {}, None, None)[0]
    views, crops = list(zip(theirs.values(), ours.values(), strict=True)), []
    for source, trial in exports.items():
        videos, counts, shares = sorted(trial.glob("videos/*.mp4")), Counter(), []
        for video, known, old, new in zip(videos, views, before, faces_in(videos), strict=True):
            (recording,) = capture.open_trial(video).recordings.values()
            for frame, picture in recording.frames(only=map(int, old)):
                points = face_points(known, frame)
                faces = [box for box in old[str(frame)] if on_a_head(box, points)]
                counts["faces before"] += len(faces)
                counts["of them 90% grey"] += sum(is_grey(cut(picture, box)).mean() > 0.9 for box in faces)
                counts["faces after"] += sum(on_a_head(box, points) for box in new[str(frame)])
                counts["other detections after"] += sum(not on_a_head(b, points) for b in new[str(frame)])
                crops += [cv2.resize(cut(picture, box), (96, 96)) for box in (*faces, *new[str(frame)])]
                shares.append(is_grey(picture[::16, ::16]).mean())
        figures = ", ".join(f"{what} {count}" for what, count in counts.items())
        print(f"{name}, with {source} keypoints: {figures}; {np.mean(shares):.0%} of the picture is grey")
    cv2.imwrite(str(folder / f"{name}-detections.png"), mosaic(crops, 16))


def looped(source, path, repeats):
    with av.open(str(source)) as original, av.open(str(path), "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in original.demux(video=0) if p.size]
        period, tick = original.streams.video[0].duration, original.streams.video[0].time_base
        for repeat in range(repeats):
            for content, pts, dts, keyframe in packets:
                packet = av.Packet(content)
                packet.pts, packet.dts = pts + repeat * period, dts + repeat * period
                packet.stream, packet.time_base, packet.is_keyframe = stream, tick, keyframe
                copy.mux(packet)
    return next(iter(capture.open_trial(path).recordings.values()))


def times(folder):
    model, view = find_weights(MODEL).load("cpu"), next(iter(openpose("balancing", folder).values()))
    for repeats in (1, LONG_REPEATS):
        video = looped(DATA / "motion/balancing/videos/cam01.mp4", folder / f"looped-{repeats}.mp4", repeats)
        frame = (view.frame + len(view.time_s) * np.arange(repeats)[:, None]).ravel()
        long = replace(view, time_s=video.time_s, frame=frame, pixels=np.tile(view.pixels, (repeats, 1, 1)))
        started_s = time.process_time()
        frames = sum(1 for _ in video.frames())
        decoded_s = time.process_time()
        with tempfile.TemporaryDirectory() as out:
            write_covered_videos(Path(out, "videos"), {"cam1": video}, {"cam1": long}, model, silent)
        covering_s, decoding_s = time.process_time() - decoded_s, decoded_s - started_s
        print(f"{frames} frames: {covering_s:.1f} s of CPU, {covering_s / decoding_s:.1f} times decoding")


def main(folder):
    for name in ("balancing", "two-people"):
        check(name, folder)
    times(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
