"""The terminal's side of a live `rig calibrate`: keys in, a table out."""

import logging
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from rig.calibration.guide import ENOUGH_COVERAGE, ENOUGH_VIEWS
from rig.cli.capture_keys import INTERRUPT, has_keyboard, keys
from rig.cli.capture_loop import wait_for_cameras
from rig.errors import RigError
from rig.pipeline import recording
from rig.pipeline.calibrate_live import LiveCalibration, LiveState
from rig.pipeline.calibration_footage import BoardFacts
from rig.pipeline.settings import Settings

log = logging.getLogger(__name__)

_LABELS = {"movement": "calibration"}


def record_board(
    sources: list[str],
    cams: int | None,
    listen: str | None,
    seconds: float | None,
    settings: Settings,
    facts: BoardFacts,
    floor: bool,
    lenses_known: bool,
) -> tuple[Path, bool]:
    """The recording's folder, and whether it ends with the board on the floor."""
    sources = ["sim:board" if source == "sim" else source for source in sources]
    folder = recording.dated_folder(Path(settings.capture.trials), _LABELS)
    console = Console(stderr=True)
    with keys() as read_key, recording.open_capture(sources, cams, settings, listen=listen) as capture:
        wait_for_cameras(capture, read_key)
        # Without a keyboard nobody could skip the floor, so there it is waited for only when asked.
        live = LiveCalibration(capture, facts, floor or has_keyboard(), lenses_known)
        recording.raise_faults(recording.preflight(capture, folder, seconds))
        take = capture.start_trial(folder, _LABELS, seconds)
        log.info("Recording to %s", folder)
        said = ""
        with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as screen:
            while capture.recording and (state := live.look()).phase != "done":
                if console.is_terminal:
                    screen.update(_screen(state), refresh=True)
                elif state.advice != said:
                    log.info("%s", said := state.advice)
                key = read_key(0.05)
                if key in ("q", "Q", INTERRUPT):
                    raise RigError(
                        f"Stopped without calibrating. The recording is kept: `rig calibrate {folder} "
                        f"--square-mm {facts.square_mm:g}` uses it."
                    )
                if key in (" ", "\n", "\r"):
                    live.move_on()
    if take.failure:
        log.warning("%s", take.failure)
    return folder, live.floor_shown


def _screen(state: LiveState) -> Group:
    table = Table("Camera", "Corners now", "Views", "Picture covered", "", box=None, header_style="dim")
    for camera in state.guidance.cameras if state.guidance else ():
        table.add_row(
            Text(camera.name),
            str(camera.corners or "–"),
            f"{camera.views} of {ENOUGH_VIEWS}",
            f"{camera.coverage:.0%} of {ENOUGH_COVERAGE:.0%}",
            "enough" * camera.enough,
            style="green" if camera.enough else "",
        )
    pairs = ", ".join(map(" + ".join, state.guidance.pairs_needed)) if state.guidance else ""
    enter = "skips the floor" if state.phase == "floor" else "goes on with what there is"
    return Group(
        Group(Text(str(state.board)), table) if state.guidance else "",
        Text(f"Still to see the board together: {pairs}" if pairs else ""),
        Text(state.advice, "bold"),
        Text(f"Enter {enter}. Q stops, and keeps the recording.", "dim"),
    )
