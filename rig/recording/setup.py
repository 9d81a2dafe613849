"""Getting a lab ready: `rig init` and `rig doctor`."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from capture import CaptureError
from capture.preflight import Finding, check_disk, existing_parent, write_speed
from rig.errors import InputError, RigError
from rig.problems import Problem
from rig.recording.record import open_capture, preflight
from rig.recording.sources import plugged_in
from rig.store.settings import FILE_NAME, VERSION, Settings

_TEMPLATE = """\
# surround-rig's settings for this folder. A flag overrides the setting of the same name.
version = {version}

# calibration = "calibration.toml"
# model = "rtmpose"        # a name, or a folder of weights
# bias = "bias.toml"       # the lab's own correction, from `rig compare`
# device = "auto"          # or "cpu", "cuda"

[board]
# square_mm = 120          # measured on the print
# squares = "7x5"

[capture]
trials = "trials"
# cams = 6                 # here and on other machines together
# listen = "192.168.1.10"  # this machine's address, for phones and for daemons on others
# phones = 4               # browsers to wait for

# For all cameras. Any of these under one camera holds for that one.
# size = [1920, 1080]
# rate_hz = 30
# exposure_ms = 4          # or "auto"
# focus = 0                # or "auto"; left out, the focus is locked where it is

[visit]
# movements = ["squat", "knee-flexion:left:passive", "walk"]  # the console steps through them
"""
_EXAMPLE = """
# [cameras.cam1]
# source = "usb:SERIAL"    # as `rig cameras` lists it, an rtsp:// or http:// address, or basler:SERIAL
"""


def write_settings(folder: Path) -> dict[str, str]:
    """Write a `rig.toml` that names the cameras now plugged in, and return their sources by name."""
    cameras = plugged_in()
    named = {f"cam{number}": source for number, source in enumerate(cameras, 1)}
    tables = "".join(
        f"\n# {' '.join(cameras[source].split())}\n[cameras.{name}]\n"
        f"source = {json.dumps(source, ensure_ascii=False)}\n"
        for name, source in named.items()
    )
    try:
        with (folder / FILE_NAME).open("x", encoding="utf-8") as file:
            file.write(_TEMPLATE.format(version=VERSION) + (tables or _EXAMPLE))
    except FileExistsError:
        raise InputError("settings_exist", path=folder / FILE_NAME) from None
    return named


def examine(
    sources: Sequence[str], cams: int | None, settings: Settings, model: str | None = None
) -> Iterator[tuple[str, Finding]]:
    """Each finding with its subject, as it is made. A fault is what would stop a recording.

    Weights are fetched only for a `model` that is named here.
    """
    findings, sizes = _cameras_and_disk(sources, cams, settings, settings.trials_path)
    yield from (("capture", finding) for finding in findings)
    yield "calibration", _calibration(settings, sizes)
    yield from _model(settings, model)


def _cameras_and_disk(
    sources: Sequence[str], cams: int | None, settings: Settings, folder: Path
) -> tuple[list[Finding], dict[str, tuple[int, int]]]:
    """With the picture size of each camera that opened."""
    try:
        if settings.capture.listen or settings.capture.phones:
            # Phones and other machines' cameras are checked when they join.
            settings = replace(settings, capture=replace(settings.capture, listen=None, cams=None, phones=0))
            if not (sources or settings.cameras):
                return _idle_disk(folder), {}
        with open_capture(sources, cams, settings) as capture:
            capture.wait_ready()
            findings = preflight(capture, folder)
            moving = any(camera.bytes_per_s for camera in capture.status())
            sizes = {camera.name: camera.stream.shown_size for camera in capture.status()}
            return findings if moving else findings[: capture.count] + _idle_disk(folder), sizes
    except (CaptureError, RigError) as error:
        return [
            Finding("fault", str(Problem.of(error)).replace("Nothing was recorded. ", "")),
            *_idle_disk(folder),
        ], {}


def _idle_disk(folder: Path) -> list[Finding]:
    (finding,) = check_disk(folder, 0)
    if finding.level != "ok":
        return [finding]
    where = existing_parent(folder)
    try:
        speed = write_speed(where, min(64 << 20, shutil.disk_usage(where).free // 4))
    except OSError as error:
        return [Finding("fault", f"Can't write to {where}: {error.strerror}. Record to another folder.")]
    return [
        Finding("ok", f"{finding.text} It writes {speed / 1e6:.0f} MB/s; a 1080p60 camera makes about 10.")
    ]


def _calibration(settings: Settings, sizes: dict[str, tuple[int, int]]) -> Finding:
    from rig.calibration.picture_sizes import paired_rig
    from rig.formats.calibration import read_calibration
    from rig.store.pairing import pair_cameras

    path = settings.calibration_path
    if not path.exists():
        return Finding("warning", str(Problem("calibration_not_made", path=path)))
    try:
        rig = read_calibration(path)
    except RigError as error:
        return Finding("fault", str(error))
    holds = f"{path} holds {', '.join(rig.names)}."
    try:
        pairs = pair_cameras(list(sizes), rig.names, spare_expected=True)
        if pairs:
            paired_rig(rig, pairs, sizes)
    except RigError as error:
        return Finding("warning", str(Problem("calibration_unfit", path=path, cause=error)))
    if spare := ", ".join(name for name in sizes if name not in pairs):
        return Finding("warning", f"{holds} It lacks {spare}, so angles won't use them. Calibrate again.")
    return Finding("ok", holds)


def _model(settings: Settings, asked: str | None) -> Iterator[tuple[str, Finding]]:
    from rig.pose.cuda import UnusableError
    from rig.store.weights import DEFAULT_MODEL, find_weights

    model, device, obstacle = asked or settings.model or DEFAULT_MODEL, None, None
    try:
        if not asked:
            _check_fetched(model)
        weights = find_weights(model)
        try:
            device = weights.load("cpu" if settings.device == "cpu" else "cuda").device
        except UnusableError as error:
            obstacle = error.fields["obstacle"]
            if settings.device == "cuda":
                raise RigError("settings_ask_for_cuda", file=FILE_NAME) from error
            device = weights.load("cpu").device
    except RigError as error:
        yield "model", Finding("warning", f"Trials can be recorded, but not yet processed. {error}")
    else:
        yield "model", Finding("ok", f"{weights.name} loads, on the {'GPU' if device == 'cuda' else 'CPU'}.")
    if settings.device == "cpu":
        yield "GPU", Finding("ok", f"{FILE_NAME} chooses the CPU.")
    else:
        yield "GPU", _gpu(obstacle, proven=device == "cuda")


def _gpu(obstacle: str | None, proven: bool) -> Finding:
    from rig.pose import cuda

    card = cuda.find_card()
    if card is None and not shutil.which("nvidia-smi"):
        return Finding("ok", f"There is no NVIDIA GPU, so pose networks run on the CPU. {cuda.needs()}")
    if obstacle := obstacle or cuda.obstacle():
        return Finding("warning", f"The GPU is not used. {obstacle}")
    state = "ran the model" if proven else "is new enough, but has run no network yet"
    return Finding("ok", f"{card} {state}. {cuda.needs()}")


def _check_fetched(model: str) -> None:
    from rig.store.weights import needs_fetching

    if needs_fetching(model):
        raise RigError("weights_not_here", model=model)
