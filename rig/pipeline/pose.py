"""Running a pose model over a trial's videos, except where its keypoints are kept from an earlier run."""

import hashlib
import logging
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path

import numpy as np

from capture import Recording
from rig.anatomy import skeleton_of
from rig.calibration.picture_sizes import likeliest_fit
from rig.model.motion import Keypoints
from rig.pipeline.kernels import loading_kernels
from rig.pipeline.threads import one_thread_each
from rig.pose.crops import tilt_of
from rig.pose.inference import find_keypoints
from rig.pose.model import PoseModel
from rig.progress import Progress
from rig.store.damage import damage_to
from rig.store.kept_keypoints import KEPT_KEYPOINTS, Kept, dump_kept, load_kept
from rig.store.square_pixels import lenses_in_square_pixels
from rig.store.weights import Weights
from rig.tracking.guide import RigGuide, cameras_missing_someone, has_more_people
from triangulate import Rig

log = logging.getLogger(__name__)


def estimate_keypoints(
    videos: Mapping[str, Recording],
    hashes: Mapping[str, str],
    rig: Rig | None,
    weights: Weights,
    device: str,
    results: Path,
    progress: Progress,
) -> tuple[dict[str, Keypoints], list[str], bytes]:
    """By the model, unless `results` has them; what could not be decoded; and the file that keeps both.

    `hashes` has each camera's video's, and those of the trial's other videos under any keys.
    """
    stored, made_by = load_kept(results / KEPT_KEYPOINTS), f"{weights.digest} {version('surround-rig')}"
    tilts = {camera: tilt_of(rig[camera], rig.up) if rig else None for camera in videos}
    keys = {camera: f"{hashes[camera]} {tilts[camera]} {made_by}" for camera in videos}
    with ThreadPoolExecutor() as decoders:
        # A video tells its size only with a decoded frame.
        sizes = dict(zip(videos, decoders.map(attrgetter("size"), videos.values()), strict=True))
    rig = likeliest_fit(lenses_in_square_pixels(rig, videos), sizes) if rig and len(videos) > 1 else None
    guided_by = _digest(rig, [hashes[camera] for camera in videos]) if rig else ""

    @cache
    def model() -> PoseModel:
        loaded = weights.load(device)
        log.info("Model: %s, on the %s.", weights.name, "GPU" if loaded.device == "cuda" else "CPU")
        return loaded

    def keypoints(but: Collection[str] = ()) -> dict[str, Keypoints]:
        views = {c: stored[key].keypoints for c, key in keys.items() if c not in but}
        return {c: replace(view, time_s=videos[c].time_s, size=sizes[c]) for c, view in views.items()}

    def find(cameras: list[str]) -> None:
        films, leans = [videos[c] for c in cameras], [tilts[c] for c in cameras]
        # Another package's model may depend on its libraries' threads.
        threads = nullcontext() if weights.plugin else one_thread_each()
        kernels = loading_kernels(rig) if rig else nullcontext()
        with threads, kernels, damage_to([video.path for video in films]) as warnings:
            guide = RigGuide(rig, skeleton_of(model().joints), keypoints(but=cameras)) if rig else None
            found = find_keypoints(films, model(), leans, progress, guide)
        for camera, video, view in zip(cameras, films, found, strict=True):
            damage = " ".join(warning for warning in warnings if warning.startswith(video.path.name))
            # Each run follows people a little otherwise. A mistyped --map must not change later results.
            if keys[camera] not in stored or has_more_people(view, than=stored[keys[camera]].keypoints):
                stored[keys[camera]] = Kept(view, damage, guided_by)

    if absent := [camera for camera, key in keys.items() if key not in stored]:
        find(absent)
    # A guide moves no joint, so what another one found is true. But it may have left someone unfound.
    if rig and (others := [camera for camera, key in keys.items() if stored[key].guided_by != guided_by]):
        if lacking := [camera for camera in cameras_missing_someone(rig, keypoints()) if camera in others]:
            find(lacking)
        stored |= {keys[camera]: replace(stored[keys[camera]], guided_by=guided_by) for camera in others}
    if not model.cache_info().currsize:
        log.info("Using the keypoints kept in %s; the videos and the model are the same.", results)
    # Another camera's are kept too, while its video is unchanged: --camera must not cost the others theirs.
    current = {k: kept for k, kept in stored.items() if k.split()[0] in hashes.values() and made_by in k}
    return (
        keypoints(),
        [stored[key].damage for key in keys.values() if stored[key].damage],
        dump_kept(current),
    )


def _digest(rig: Rig, video_hashes: list[str]) -> str:
    """Of all that a guide goes by."""
    parts = [(c.lens.matrix, c.lens.distortions, c.rotation, c.translation_m) for c in rig]
    numbers = np.concatenate([array.ravel() for part in parts for array in part])
    return hashlib.sha256(numbers.tobytes() + " ".join(video_hashes).encode()).hexdigest()
