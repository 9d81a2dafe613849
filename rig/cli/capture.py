"""`rig capture`, `rig daemon`, and the commands that get a lab ready for them."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rig.cli.capture_phones import Certificate, Key, PhoneCount, with_certificate
from rig.cli.terminal import LOOPBACK, ConsoleAddress, Effort, Side, labels_of
from rig.errors import InputError, RigError
from rig.problems import Problem

app = typer.Typer()
log = logging.getLogger(__name__)


_SOURCES = "a camera from `rig cameras`, an rtsp:// or http:// address, basler:SERIAL, sim, sim:lab"
Cams = Annotated[int | None, Option(min=1, help="How many cameras there must be.")]
Sources = Annotated[
    list[str] | None,
    Option("--source", help=f"Repeat for each: {_SOURCES}, or a folder of videos. NAME=SOURCE names it."),
]


@app.command()
def capture(
    cams: Cams = None,
    sources: Sources = None,
    seconds: Annotated[float | None, Option(help="End each trial after this long.")] = None,
    out: Annotated[Path | None, Option(help="The trial's folder; by default a dated one in trials/.")] = None,
    subject: Annotated[str | None, Option(help="Label: who is recorded.")] = None,
    movement: Annotated[str | None, Option(help="Label: what they do.")] = None,
    side: Annotated[Side | None, Option(case_sensitive=False, help="Label: the side that is tested.")] = None,
    effort: Annotated[
        Effort | None, Option(case_sensitive=False, help="Label: whether they move, or are moved.")
    ] = None,
    listen: Annotated[
        str | None, Option(metavar="ADDRESS", help="Admit phones or daemons at this HOST or HOST:PORT.")
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Open the cameras, and record only when told to.")] = False,
    live: Annotated[bool, Option("--live", help="Show angles as they happen.")] = False,
    calibration: Annotated[Path | None, Option(help="By default calibration.toml, if it exists.")] = None,
    model: Annotated[str | None, Option(help="The pose model's name or folder.")] = None,
    process: Annotated[bool, Option(help="With a calibration, replay each trial in the background.")] = True,
    console: ConsoleAddress = LOOPBACK,
    phones: PhoneCount = None,
    certificate: Certificate = None,
    key: Key = None,
    lsl: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Record this Lab Streaming Layer stream too; repeat for each."),
    ] = None,
    lsl_marks: Annotated[
        bool, Option("--lsl-marks", help="Publish the trials' starts, marks and stops, as --lsl does too.")
    ] = False,
) -> None:
    """Record trials from all cameras. Space stops one and starts the next; M marks; Ctrl-C ends."""
    from rig.cli.capture_keys import has_keyboard
    from rig.cli.capture_loop import run_session
    from rig.recording.session import Choices
    from rig.store.settings import load_settings

    if wait and console.casefold() == "off" and not has_keyboard():
        raise InputError("wait_without_screen")
    labels = labels_of(subject, movement, side, effort)
    choices = Choices(
        sources or (),
        cams,
        listen,
        out,
        seconds,
        labels,
        calibration,
        model,
        live,
        process,
        phones,
        lsl or (),
        lsl_marks,
    )
    run_session(choices, with_certificate(load_settings(), certificate, key), console, wait=wait)


@app.command()
def daemon(
    source: Annotated[str, Option(help=f"One of: {_SOURCES}, or a video.")],
    join: Annotated[
        str, Option(metavar="TICKET", envvar="RIG_TICKET", help="From the line that `rig capture` printed.")
    ],
    name: Annotated[str | None, Option(help="The camera's name in trials and in the calibration.")] = None,
    spill: Annotated[Path | None, Option(help="The folder that holds frames during an outage.")] = None,
    patience: Annotated[float, Option(min=1, help="The longest outage to sit out, in seconds.")] = 600,
) -> None:
    """Run one camera for a `rig capture --listen` on another machine."""
    import signal

    from capture.daemon import Daemon
    from capture.ticket import Ticket
    from rig.recording.daemon import open_any
    from rig.recording.sources import one_camera
    from rig.store.settings import load_settings

    ticket = Ticket.from_text(join)
    camera = one_camera(source, name, load_settings())
    running = Daemon(camera, ticket, open_any, spill_folder=spill, patience_s=patience)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        running.run()
        log.info("The capture has ended.")
    except KeyboardInterrupt:
        log.info("Stopped.")
    finally:
        if folder := running.rescue(Path()):
            log.warning(Problem("stray_frames_kept", folder=folder))


@app.command()
def init() -> None:
    """Write rig.toml here, naming the cameras that are plugged in."""
    from rig.recording.setup import write_settings

    cameras = write_settings(Path())
    print(f"Wrote rig.toml with {len(cameras) or 'no'} camera{'s' * (len(cameras) != 1)}.")
    for name, source in cameras.items():
        print(f"  {name}: {source}")
    print("Edit it, then run `rig doctor`.")


@app.command()
def cameras() -> None:
    """List this machine's cameras and their modes."""
    from capture import CaptureError
    from capture.sources import usb
    from capture.sources.basler import list_baslers

    devices, baslers = usb.list_cameras(), list_baslers()
    for source, device in devices.items():
        bus = f", USB bus {device.bus} at {device.speed_mbps:g} Mbit/s" if device.bus else ""
        print(f"{source}\n  {device.model}, {device.node}{bus}")
        try:
            for format, (width, height), rates_hz in usb.list_offers(device):
                print(f"  {format:8} {width:>5}×{height:<5} {', '.join(f'{hz:g}' for hz in rates_hz)} fps")
        except CaptureError as error:
            print(f"  {error}")
    for serial, model in baslers.items():
        print(f"basler:{serial}\n  {model}")
    if not devices and not baslers:
        print("No cameras are plugged in. A network camera is given by its address, with --source.")


@app.command()
def doctor(
    cams: Cams = None,
    sources: Sources = None,
    model: Annotated[
        str | None, Option(help="The pose model's folder, or its name, which is fetched if need be.")
    ] = None,
) -> None:
    """Check the cameras, the disk, the calibration, the model and the GPU."""
    from rig.recording.setup import examine
    from rig.store.settings import load_settings

    faults = 0
    for subject, finding in examine(sources or (), cams, load_settings(), model):
        faults += finding.level == "fault"
        print(f"{finding.level:8} {subject:12} " + finding.text.replace("\n", "\n" + " " * 22), flush=True)
    if faults:
        raise RigError("doctor_found_faults", faults=faults)
