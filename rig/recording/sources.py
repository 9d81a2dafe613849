"""From `--source`, `--cams` and `rig.toml` to the cameras that this machine runs."""

import re
from collections.abc import Sequence
from os.path import expanduser
from pathlib import Path

from msgspec.structs import replace

from capture import CameraSpec, Mode, find_recordings
from capture.camera import name_from, without_secrets
from capture.limits import check_count
from capture.sources import source_plugin, usb
from capture.sources.network import check_url
from capture.stamps import last_number
from rig.errors import InputError
from rig.recording.daemon import SIMULATED
from rig.store.settings import Settings

_USUAL_COUNT = 6


def plugged_in() -> dict[str, str]:
    """The model of each camera on this machine, by source."""
    from capture.sources.basler import list_baslers

    models = {source: device.model for source, device in usb.list_cameras().items()}
    return models | {f"basler:{serial}": model for serial, model in list_baslers().items()}


def choose_cameras(
    sources: Sequence[str], cams: int | None, settings: Settings, listening: bool = False, phones: int = 0
) -> list[CameraSpec]:
    """Those of `sources`, or else of the settings, or else all that are plugged in.

    A coordinator that is `listening` may have fewer than `cams`, and takes none of its own unasked.
    Any `phones` count among `cams`.
    """
    check_count(max(cams or 0, phones))
    if cams and cams < phones:
        raise InputError("fewer_cameras_than_phones", cams=cams, phones=phones)
    if sources:
        named = [_split_name(source, settings) for source in sources]
    elif settings.cameras or listening:
        named = [(name, camera.source) for name, camera in settings.cameras.items()]
    else:
        named = [(None, source) for source in plugged_in()]
    cameras = _expand(named, cams and cams - phones, settings)
    count = len(cameras) + phones
    if listening and not (cams or phones):
        raise InputError("listen_needs_count")
    if (listening and count <= (cams or 0)) or (count and cams in (None, count)):
        return cameras
    found = "".join(f"\n  {camera.name}: {without_secrets(camera.source)}" for camera in cameras)
    found += f"\n  {phones} phone{'s' * (phones > 1)}" if phones else ""
    raise InputError(
        "camera_count_differs", asked=cams, count=count, found=found, too_many=bool(cams and count > cams)
    )


def one_camera(source: str, name: str | None, settings: Settings) -> CameraSpec:
    """The camera of `rig daemon`. A simulated one stands where the number in its name says."""
    given_name, source = _split_name(source, settings)
    name = name or given_name
    if (found := SIMULATED.fullmatch(source)) and not found["number"]:
        number = max(last_number(name or "") or 1, 1)
        source = _simulated(found, number, max(number, _USUAL_COUNT))
    cameras = _expand([(name, source)], None, settings)
    if len(cameras) > 1:
        raise InputError("daemon_given_several_videos", source=source, count=len(cameras))
    return cameras[0]


def _split_name(source: str, settings: Settings) -> tuple[str | None, str]:
    """A source may be the name of a camera in the settings, or be given one as NAME=SOURCE."""
    if source in settings.cameras:
        return source, settings.cameras[source].source
    found = re.fullmatch(r"([\w.-]+)=(.+)", source)
    return (found[1], found[2]) if found and not Path(source).exists() else (None, source)


def _expand(named: list[tuple[str | None, str]], cams: int | None, settings: Settings) -> list[CameraSpec]:
    simulated = [place for place, (_, source) in enumerate(named) if SIMULATED.fullmatch(source)]
    pairs: list[tuple[str | None, str]] = []
    for place, (name, source) in enumerate(named):
        if (found := SIMULATED.fullmatch(source)) is None:
            pairs += [(name, lasting) for lasting in _lasting(source)]
        elif found["number"]:
            pairs.append((name, source))
        elif name or len(simulated) > 1:
            pairs.append((name, _simulated(found, simulated.index(place) + 1, cams or len(simulated))))
        else:
            count = max(cams - len(named) + 1, 1) if cams else _USUAL_COUNT
            pairs += [(None, _simulated(found, number + 1, count)) for number in range(count)]
    configured = {camera.source: name for name, camera in settings.cameras.items()}
    cameras = []
    for name, source in pairs:
        name = name or configured.get(source) or default_name(source)
        mode = settings.cameras.get(name) or settings.cameras.get(configured.get(source, "")) or Mode()
        cameras.append(CameraSpec(name, source, mode.over(settings.capture.over(Mode()))))
    return _numbered_apart(cameras)


def _simulated(found: re.Match[str], number: int, count: int) -> str:
    return f"sim:{found['scene'] or 'person'}:{number}/{count}" + (
        f":{found['frames']}" if found["frames"] else ""
    )


def _lasting(source: str) -> list[str]:
    """The sources that one stands for, in a form that outlasts a camera's being unplugged."""
    if source_plugin(source):
        return [source]
    if "://" in source:
        check_url(source)
        return [source]
    if source.startswith("basler:"):
        return [source]
    path = Path(expanduser(source))  # noqa: PTH111
    if not (path.is_dir() or path.is_file()):
        return [usb.find_camera(source)[0]]
    videos = (
        [path] if path.is_file() else [found for found in find_recordings(path).values() if found.is_file()]
    )
    if not videos:
        raise InputError("no_videos_to_play", source=source)
    return [str(video) for video in videos]


def default_name(source: str) -> str:
    if found := SIMULATED.fullmatch(source):
        return f"cam{int(found['number'])}"
    if "://" in source:
        return name_from(
            without_secrets(source).partition("://")[2].partition("?")[0].replace("***", "").rstrip("/")
        )
    return name_from(Path(source).stem if Path(source).is_file() else source.replace(":", "-"))


def _numbered_apart(cameras: list[CameraSpec]) -> list[CameraSpec]:
    """Streams that differ only in their query have one default name."""
    names = [camera.name for camera in cameras]
    return [
        replace(camera, name=f"{camera.name[:76]}-{names[: place + 1].count(camera.name)}")
        if names.count(camera.name) > 1 and "://" in camera.source
        else camera
        for place, camera in enumerate(cameras)
    ]
