"""`sightings.npz`: the measured person's keypoints in every view, for the console to show and mend."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from rig.anatomy.bodies import body_of
from rig.errors import InputError
from rig.model.mends import Film, Mend, PersonViews
from rig.model.motion import Points
from rig.model.result import Result
from rig.model.skeleton import SkeletonFile
from rig.model.summary import Summary
from rig.store.measured import MEASURED, archive_bytes, camera_arrays, camera_from
from rig.store.results import read_summary
from triangulate import Bools, Floats, Rig

SIGHTINGS = "sightings.npz"

_VERSION = 1


class _FilmFacts(msgspec.Struct):
    camera: str
    recording: str
    sweep_frames: tuple[float, float]
    size: tuple[int, int] | None
    video: str
    corner: tuple[float, float]


@dataclass(frozen=True, eq=False)
class StoredViews:
    """With what the results made of them."""

    seen: PersonViews
    """As the pose model or the other tool gave them, with no side swapped and no mend."""
    key: str
    """It changes with `seen`, and not with the mends."""
    mends: list[Mend]
    """Those that were on record when the results were made."""
    used: Bools
    """(camera, instant, joint): the views that each point was made from. One camera uses all that it has."""
    degrees: Floats
    """(instant, column)"""
    summary: Summary


def sightings_bytes(seen: PersonViews, mends: Sequence[Mend], result: Result) -> bytes:
    views = result.source.views if isinstance(result.source, Points) else None
    facts = [msgspec.convert(film, _FilmFacts, from_attributes=True) for film in seen.films]
    arrays = {
        "version": _VERSION,
        "joints": np.array(seen.skeleton.joints),
        "pixels": seen.pixels.astype(np.float32),
        "films": np.frombuffer(msgspec.json.encode(facts), np.uint8),
        "frames": np.array([film.frames for film in seen.films]),
        "mends": np.frombuffer(msgspec.json.encode(mends), np.uint8),
        "used": np.isfinite(views.pixels[..., 0]) if views else np.ones(seen.pixels.shape[:3], bool),
    }
    arrays |= {f"pictures_{n}": film.pictures for n, film in enumerate(seen.films) if film.video}
    for number, camera in enumerate(seen.rig or ()):
        arrays |= camera_arrays(camera, number)
    return archive_bytes(arrays)


def read_sightings(results: Path) -> StoredViews:
    """Only arrays are read, since the tables of a long trial take seconds."""
    if not (results / SIGHTINGS).is_file():
        raise InputError("no_sightings")
    summary = read_summary(results)
    try:
        with np.load(results / SIGHTINGS) as file, np.load(results / MEASURED) as measured:
            if file["version"] > _VERSION:
                raise InputError("written_by_newer_release", path=results)
            facts, frames = (
                msgspec.json.decode(file["films"].tobytes(), type=list[_FilmFacts]),
                file["frames"],
            )
            films = tuple(
                Film(frames=frames[n], pictures=file.get(f"pictures_{n}"), **msgspec.structs.asdict(film))
                for n, film in enumerate(facts)
            )
            own = msgspec.convert(summary.get("skeleton"), SkeletonFile | None)
            pixels, time_s, degrees = file["pixels"], measured["time_s"], measured["degrees"]
            seen = PersonViews(
                body_of(file["joints"].tolist(), own), time_s, pixels.astype(float), films, None
            )
            if "camera_0_0" in file:
                cameras = tuple(camera_from(file, n, film.camera) for n, film in enumerate(films))
                seen = replace(seen, rig=Rig(cameras, np.array(summary["up"]) if summary["up"] else None))
            if degrees.shape != (pixels.shape[1], len(summary["angles"])):
                raise ValueError("its files are of different replays")
            places = (pixels, frames, time_s, *([seen.rig.positions_m] if seen.rig else []))
            key = "-".join(f"{zlib.crc32(array.tobytes()):x}" for array in places)
            mends = msgspec.json.decode(file["mends"].tobytes(), type=list[Mend])
            return StoredViews(seen, key, mends, file["used"], degrees, summary)
    except (ValueError, KeyError, EOFError, FileNotFoundError, zipfile.BadZipFile) as error:
        raise InputError("results_changed", folder=results, cause=error) from None
