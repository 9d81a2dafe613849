"""Recording trials: `capture`, with the lab's settings, its calibration and the simulator."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from capture import Capture, Trial, open_trial
from capture.channel import CameraStatus
from capture.listeners import parse_address
from capture.preflight import Finding, check_cameras, check_disk
from capture.take import Take, check_unused
from rig.errors import InputError, RigError
from rig.problems import Problem
from rig.progress import Progress, silent
from rig.recording.daemon import MODULE
from rig.recording.phones import changed_phones, code_as_text, invitation, left_on_phones
from rig.recording.signals import mark_outlet, signal_openers
from rig.recording.sources import choose_cameras
from rig.store.folders import unused_folder
from rig.store.settings import Settings

log = logging.getLogger(__name__)

_WATCH_S = 1.5
_DOWN = {"stalled": "stalled", "camera_lost": "unplugged", "daemon_lost": "unreachable"}


def open_capture(
    sources: Sequence[str] = (),
    cams: int | None = None,
    settings: Settings | None = None,
    *,
    listen: str | None = None,
    phones: int | None = None,
    lsl: Sequence[str] = (),
    lsl_marks: bool = False,
    paced: bool = True,
    on_finished: Callable[[Take], None] | None = None,
) -> Capture:
    """Start the daemons and the coordinator. The arguments are `rig capture`'s, and override the settings."""
    settings = settings or Settings()
    sources, signals = signal_openers(sources, lsl)
    listen = listen or settings.capture.listen
    # The settings' count belongs to the settings' cameras, unless the rest are to come from elsewhere.
    cams = cams or (settings.capture.cams if (listen or not sources) and not phones else None)
    phones = phones_wanted(phones, sources, settings)
    invited = invitation(phones, listen, settings) if phones else None
    cameras = choose_cameras(sources, cams, settings, listen is not None, phones)
    remote = cams - len(cameras) - phones if cams else 0
    if invited:
        listen = _next_port(invited.listen) if remote else None
    return Capture(
        cameras,
        remote=remote,
        listen=listen,
        phones=invited,
        signals=signals,
        publish=mark_outlet() if lsl or lsl_marks else None,
        paced=paced,
        daemon_module=MODULE,
        on_finished=on_finished,
    )


def phones_wanted(phones: int | None, sources: Sequence[str], settings: Settings) -> int:
    """Like the settings' cameras, their phones give way to sources that are named."""
    return phones if phones is not None else 0 if sources else settings.capture.phones


def _next_port(listen: str) -> str:
    """Where other machines' daemons join, when phones have the port that was given."""
    port = parse_address(listen)[1]
    return f"{listen.rpartition(':')[0]}:{port + 1}" if port else listen


def _print_code(address: str) -> None:
    print(code_as_text(address), address, sep="\n", flush=True)


def record(
    folder: str | Path,
    sources: Sequence[str] = (),
    *,
    cams: int | None = None,
    seconds: float | None = None,
    labels: Mapping[str, str] | None = None,
    calibration: Path | None = None,
    settings: Settings | None = None,
    phones: int | None = None,
    listen: str | None = None,
    lsl: Sequence[str] = (),
    invite: Callable[[str], object] = _print_code,
    paced: bool = True,
    progress: Progress = silent,
) -> Trial:
    """Record one trial, for `seconds` or until the sources end. Unless `paced`, played ones run flat out.

    With `phones`, `invite` is given the address that they open, which is at `listen`. `lsl` names the
    Lab Streaming Layer streams to record with it.
    """
    check_unused(Path(folder))
    with open_capture(sources, cams, settings, listen=listen, phones=phones, lsl=lsl, paced=paced) as capture:
        if capture.phone_address:
            invite(capture.phone_address)
        capture.wait_ready()
        raise_faults(preflight(capture, Path(folder), seconds))
        if changes := changed_phones(calibration, capture.status()):
            raise RigError(changes[0])
        take = capture.start_trial(folder, labels, seconds, attachments(calibration))
        while not take.wait(0.2):
            if seconds:
                progress("Recording", int(10 * capture.elapsed_s(take)), int(10 * seconds))
        if seconds:
            progress("Recording", int(10 * seconds), int(10 * seconds))
    raise_failures(capture, [take])
    return open_trial(folder)


def raise_failures(capture: Capture, trials: Sequence[Take]) -> None:
    """Once the capture has ended: for trials that ended early, or whose frames are still on a phone."""
    left = left_on_phones(capture, trials)
    if failures := [take.failure for take in trials if take.failure]:
        if left:
            log.warning(left)
        raise RigError("recording_failed", cause="\n".join(failures))
    if left:
        raise RigError(left)


def preflight(
    capture: Capture,
    folder: Path,
    seconds: float | None = None,
    wait: Callable[[Capture], object] = Capture.wait_ready,
) -> list[Finding]:
    """Watch the cameras for a moment, and try the disk at their rate.

    A phone that is being stood in its place may stop filming for a while. `wait` returns once it films again.
    """
    cameras = _watched(capture)
    while any(camera.phone and camera.state != "streaming" for camera in cameras):
        wait(capture)
        cameras = _watched(capture)
    return check_cameras(cameras) + check_disk(folder, sum(c.bytes_per_s for c in cameras), seconds)


def _watched(capture: Capture) -> list[CameraStatus]:
    if not all(camera.stream.played for camera in capture.status()):
        time.sleep(_WATCH_S)
    return capture.status()


def cameras_down(capture: Capture) -> dict[str, str]:
    """What is wrong with each camera that sends no pictures."""
    return {
        camera.name: "not filming" if camera.phone and camera.problem else _DOWN[camera.state]
        for camera in capture.status()
        if camera.state in _DOWN
    }


def raise_faults(findings: Sequence[Finding]) -> None:
    for finding in findings:
        if finding.level == "warning":
            log.warning("%s", finding.text)
    if faults := [finding.text for finding in findings if finding.level == "fault"]:
        raise RigError("not_fit_to_record", faults=faults)


def active_calibration(given: Path | None, settings: Settings) -> Path | None:
    path = given or settings.calibration_path
    if path.name in ("intri.yml", "extri.yml"):
        raise InputError("half_a_calibration", path=path)
    if path.is_file():
        return path
    if given:
        raise InputError("not_a_calibration_file", path=given)
    if settings.calibration:
        log.warning(Problem("not_calibrated_yet", path=path))
    return None


def attachments(calibration: Path | None) -> dict[str, Path]:
    return {"calibration.toml": calibration} if calibration else {}


def dated_folder(parent: Path) -> Path:
    """A new trial's folder, named by the time alone: a label can be mended, and a folder's name can't."""
    return unused_folder(parent / f"{datetime.now():%Y-%m-%d_%H%M%S}")
