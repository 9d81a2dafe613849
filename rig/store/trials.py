"""Where the trials under a path are, and their files: our own layout, and other tools' as they lie."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from capture import CaptureError, find_recordings
from capture.chapters import CARD_FOLDER
from capture.toml_files import parse_toml
from rig.errors import InputError
from rig.formats.keypoints import KeypointFile, find_keypoint_files
from rig.problems import Problem
from rig.store.camera_folders import camera_folders, takes_of
from rig.store.cards import card_folders, clips_in
from rig.store.chapter_keypoints import join_chapters
from rig.store.staging import MANIFEST

log = logging.getLogger(__name__)

# Ours, then OpenPose's, Pose2Sim's and Anipose's.
_KEYPOINT_FOLDERS = ("keypoints", "openpose", "pose", "pose-2d")
_CALIBRATION = re.compile(
    r".*calib.*\.toml|camera_array\.toml|intri\.yml|.*\.qca\.txt|.*\.xcp", re.IGNORECASE
)
_SET_ASIDE = re.compile(r"\d{4}-\d\d-\d\d-\d{6}|failed|-aniposelib|^\.")


@dataclass(frozen=True)
class TrialFiles:
    """One trial's files, by camera. None of them has been opened."""

    path: Path
    """What stands for the trial. Where a project keeps several in one folder: that folder / its name."""
    results: Path
    """Where its results go unless told otherwise."""
    videos: dict[str, Path] = field(default_factory=dict)
    keypoints: dict[str, KeypointFile] = field(default_factory=dict)
    empty: tuple[str, ...] = ()
    """Cameras' folders of keypoints that have nothing in them, as a failed export or copy leaves."""
    fault: Problem | None = None
    """Why it can't be replayed. Held back, so that one bad trial doesn't stop a search."""
    apart: bool = False
    """Each camera has a folder of its own."""

    @property
    def name(self) -> str:
        return self.path.stem if self.path.is_file() else self.path.name

    def cameras(self, source: str | None, model_given: bool, one_camera: bool) -> tuple[bool, list[str]]:
        """Whether to measure its videos rather than its keypoints, and the names of those."""
        if self.fault:
            raise InputError(self.fault)
        if self.videos and self.keypoints and not (source or model_given):
            log.info(Problem("using_keypoints", name=self.name))
        source = source or ("keypoints" if self.keypoints and not model_given else "videos")
        names = list(self.videos if source == "videos" else self.keypoints)
        if not names and self.empty and not model_given:
            raise InputError("keypoint_folders_empty", path=self.path, empty=self.empty)
        if not names:
            raise InputError(
                "trial_lacks_source",
                path=self.path,
                source=source,
                has_other=bool(self.videos or self.keypoints),
            )
        if (
            source == "keypoints"
            and len(names) == 1
            and not one_camera
            and (self.empty or len(self.videos) > 1)
        ):
            raise InputError("keypoints_of_one_camera", path=self.path, camera=names[0])
        return source == "videos", names


def find_trials(path: Path) -> list[TrialFiles]:
    """The trial that `path` is, or all those under it, to any depth."""
    path = path.resolve() if path.name in ("", "..") else path.absolute()
    if not path.exists():
        beside = _projects(path.parent) or takes_on_cards(path.parent, any_name=True)
        return [trial for trial in beside if trial.path == path]
    if path.is_dir():
        return list(_search(path, frozenset()))
    videos, keypoints = find_recordings(path), find_keypoint_files([path])
    if keypoints:
        # A video beside them knows their true rate, and the shape of their pixels.
        named = (entry for entry in _entries(path.parent) if entry.stem in keypoints and entry.is_file())
        videos = {name: video for entry in named for name, video in find_recordings(entry).items()}
    files = TrialFiles(path, _results_beside(path), videos, keypoints, apart=bool(videos and keypoints))
    return [files] if videos or keypoints else []


def takes_on_cards(folder: Path, any_name: bool = False) -> list[TrialFiles]:
    """The trials in a folder that has a folder for each camera, or that is itself one camera's card.

    With `any_name`, a folder of a GoPro's videos is a camera's whatever it is called.
    """
    whole, entries = TrialFiles(folder, folder / "results"), _entries(folder)
    entries += [inner for entry in entries if entry.name.lower() == "videos" for inner in _entries(entry)]
    if not (clips := camera_folders(entries, lambda: nearest_calibration(whole), any_name)):
        return [
            TrialFiles(video, _results_beside(video), {video.stem: video}, {video.stem: file} if file else {})
            for clip in (clips_in(folder) if card_folders(folder) else ())
            for video, file in [(clip.video, clip.keypoints)]
            if video
        ]
    return [
        TrialFiles(
            folder / name,
            whole.results / name,
            {camera: clip.video for camera, clip in take.items() if clip.video},
            {camera: clip.keypoints for camera, clip in take.items() if clip.keypoints},
            apart=True,
        )
        for name, take in takes_of(folder, clips).items()
    ]


def _results_beside(file: Path) -> Path:
    return file.with_name(f"{file.stem}-results")


def only_trial(path: Path) -> TrialFiles:
    trials = find_trials(path)
    if len(trials) > 1:
        raise InputError("several_trials", path=path, count=len(trials), example=trials[0].path)
    if not trials:
        raise InputError(no_trial_at(path))
    return trials[0]


def trial_of(results: Path) -> Path | None:
    """The trial whose own results these are, or one person's among them, if they still lie in its folder."""
    results = results.absolute()
    whole = results.parent if re.fullmatch(r"person\d+", results.name) else results
    if whole.name != "results":
        return None
    marked = any((whole.parent / name).is_file() for name in ("trial.toml", "amendments.toml"))
    return whole.parent if marked or recording_sizes(whole.parent) else None


def recording_sizes(folder: Path) -> list[int]:
    """In bytes, of the first file of each recording in a folder. They tell trials apart at no cost."""
    try:
        places = [*find_recordings(folder).values(), *(file.path for file in _keypoints(folder).values())]
    except (InputError, CaptureError):
        return []
    return [file.stat().st_size for place in places for file in (_entries(place) or [place])[:1]]


def no_trial_at(path: Path) -> Problem:
    if not path.exists():
        return Problem("path_missing", path=path)
    return Problem("no_trial", path=path)


def nearest_calibration(trial: TrialFiles) -> Path | None:
    """In the trial's folder, its `calibration` folder, or else the nearest folder above that has one."""
    for folder in (trial.path, *trial.path.parents):
        if any(folder.glob("Videos/Cam*/cameraIntrinsicsExtrinsics.pickle")):
            return folder
        entries = _entries(folder)
        entries += [inner for entry in entries if _is_calibration_folder(entry) for inner in _entries(entry)]
        found = [entry for entry in entries if _is_calibration(entry)]
        if (folder / "trial.toml").is_file() and folder / "calibration.toml" in found:
            return folder / "calibration.toml"
        if len(found) > 1:
            names = ", ".join(str(path.relative_to(folder)) for path in found)
            raise InputError("several_calibrations", folder=folder, names=names)
        if found:
            return found[0]
    return None


def project_setting(folder: Path, file_name: str, table: str, key: str) -> Any:
    """A setting of the project that a folder is in, from the nearest such file that has it."""
    for file in (parent / file_name for parent in (folder, *folder.parents)):
        if file.is_file():
            try:
                section = parse_toml(file.read_text(encoding="utf-8-sig")).get(table)
            except (ValueError, RecursionError) as error:
                raise InputError("project_settings_not_toml", path=file, cause=error) from error
            if isinstance(section, dict) and key in section:
                return section[key]
    return None


def pose2sim_settings(trial: TrialFiles) -> tuple[float | None, str | None]:
    """Pose2Sim's keypoints name neither their rate nor their skeleton, but its settings do."""
    if next(iter(trial.keypoints.values())).path.parent.name != "pose":
        return None, None
    rate = project_setting(trial.path, "Config.toml", "project", "frame_rate")
    model = str(project_setting(trial.path, "Config.toml", "pose", "pose_model")).casefold()
    skeletons = {"body_25": "body-25", "body_25b": "body-25b"}
    return float(rate) if isinstance(rate, int | float) else None, skeletons.get(model)


def _search(folder: Path, above: frozenset[Path]) -> Iterator[TrialFiles]:
    if folder.resolve() in above or all((folder / name).is_file() for name in (MANIFEST, "report.html")):
        return
    try:
        if projects := _projects(folder):
            yield from projects
            return
        videos = find_recordings(folder)
        keypoints = join_chapters(_keypoints(folder), videos.values())
        here = TrialFiles(folder, folder / "results", videos, keypoints, _empty(folder))
        whole = len(here.keypoints) > 1 or sum(map(Path.is_file, here.videos.values())) > 1
        if (not whole or CARD_FOLDER.fullmatch(folder.name)) and (takes := takes_on_cards(folder)):
            yield from takes
            return
    except (InputError, CaptureError) as error:
        yield TrialFiles(folder, folder / "results", fault=Problem.of(error))
        return
    films = [video for video in here.videos.values() if video.is_file()]
    if len(here.keypoints) + len(here.empty) > 1 or len(films) > 1 or (folder / "trial.toml").is_file():
        yield here
        return
    # One video, or folders of pictures, may be a study's own notes rather than a trial.
    cameras = {*here.videos.values(), *(file.path for file in here.keypoints.values())}
    deeper = [
        trial
        for entry in _entries(folder)
        if entry.is_dir() and entry.name.lower() not in ("results", "videos", *_KEYPOINT_FOLDERS)
        if not _is_calibration_folder(entry) and not (entry / MANIFEST).is_file()
        for trial in _search(entry, above | {folder.resolve()})
        if not (entry in cameras and trial.path == entry and len(trial.videos) + len(trial.keypoints) == 1)
    ]
    yield from deeper or (
        [here] if films or here.keypoints or len(cameras) > 1 or (cameras and not above) else []
    )


def _keypoints(folder: Path) -> dict[str, KeypointFile]:
    entries = _entries(folder)
    nested = [
        _entries(entry) for name in _KEYPOINT_FOLDERS for entry in entries if entry.name.lower() == name
    ]
    return next(filter(None, map(find_keypoint_files, (*nested, entries))), {})


def _empty(folder: Path) -> tuple[str, ...]:
    entries = _entries(folder)
    nested = [
        inner for entry in entries if entry.name.lower() in _KEYPOINT_FOLDERS for inner in _entries(entry)
    ]
    cameras = [*nested, *(entry for entry in entries if entry.name.endswith("_json"))]
    return tuple(entry.name for entry in cameras if entry.is_dir() and not _entries(entry))


def _projects(folder: Path) -> list[TrialFiles]:
    """OpenCap and Anipose keep a session's trials side by side, rather than in a folder each."""
    videos: dict[str, dict[str, Path]] = {}
    keypoints: dict[str, dict[str, KeypointFile]] = {}
    for media in sorted(folder.glob("Videos/Cam*/InputMedia/*/")):
        if _is_calibration_folder(media):
            continue
        # OpenCap's own `_sync` copies are cut to fit, but it rewrites them; the originals stay.
        for path in sorted(find_recordings(media).values(), key=lambda path: len(path.stem))[:1]:
            videos.setdefault(media.name, {})[media.parent.parent.name] = path
    if (folder / "videos-raw").is_dir() or (folder / "pose-2d").is_dir():
        pattern = project_setting(folder, "config.toml", "triangulation", "cam_regex") or r"(?i)cam[-_]?(\w)"
        for name, path in find_recordings(folder / "videos-raw").items():
            trial, camera = _anipose_names(name, pattern)
            videos.setdefault(trial, {})[camera] = path
        for name, file in find_keypoint_files(_entries(folder / "pose-2d")).items():
            trial, camera = _anipose_names(name, pattern)
            keypoints.setdefault(trial, {})[camera] = file
    return [
        TrialFiles(folder / name, folder / "results" / name, videos.get(name, {}), keypoints.get(name, {}))
        for name in sorted(videos.keys() | keypoints.keys())
    ]


def _anipose_names(name: str, pattern: str) -> tuple[str, str]:
    try:
        found = re.search(pattern, name)
    except (re.error, TypeError) as error:
        raise InputError("cam_regex_invalid", cause=error) from error
    if not found or not found.groups():
        raise InputError("cam_regex_finds_nothing", pattern=pattern, name=name)
    return (name[: found.start()] + name[found.end() :]).strip("-_. ") or "trial", found[1]


def _is_calibration(path: Path) -> bool:
    if path.name == "config.toml":
        return b"rotation_count" in path.read_bytes() and not path.with_name("camera_array.toml").exists()
    return bool(_CALIBRATION.fullmatch(path.name)) and not _SET_ASIDE.search(path.name) and path.is_file()


def _is_calibration_folder(path: Path) -> bool:
    return path.name.lower() in ("calibration", "calibrations")


def _entries(folder: Path) -> list[Path]:
    try:
        entries = folder.iterdir() if folder.is_dir() else ()
        return sorted(entry for entry in entries if not entry.name.startswith("."))
    except PermissionError:
        return []
