"""What the terminal shows of a live calibration."""

from typing import TYPE_CHECKING

from rich.console import Group
from rich.table import Table
from rich.text import Text

from rig.cli.replacing import question_text
from rig.errors import RigError

# A capture that never calibrates must not wait for the solver to load.
if TYPE_CHECKING:
    from rig.recording.calibration_run import CalibrationRun


def advice(run: "CalibrationRun") -> str:
    if question := run.question:
        return question_text(question)
    return f"{run.solving[0]}…" if run.solving else str(run.guiding.advice)


def verdict(run: "CalibrationRun") -> Exception | None:
    """Print how a run ended, and return the error if it gave no calibration."""
    from rig.report.calibration import calibration_text

    if run.result is None:
        return run.error
    print(calibration_text(run.result), flush=True)
    if run.error:
        return run.error
    if run.result.verdict.outcome == "failed":
        return RigError("calibration_failed", out=run.job.out, page=run.page)
    print(run.no_floor or "", f"Wrote {run.job.out} and {run.page}", sep="\n", flush=True)
    return None


def board_screen(run: "CalibrationRun") -> Group:
    from rig.calibration.guide import ENOUGH_COVERAGE, ENOUGH_VIEWS

    if question := run.question:
        return Group(Text(question_text(question)), Text("Y replaces the existing one. N keeps it.", "bold"))
    if run.solving:
        return Group(Text("{}: {}/{}".format(*run.solving), "bold"))
    state = run.guiding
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
        Text(str(state.advice), "bold"),
        Text(f"Enter {enter}. Q stops, and keeps the recording.", "dim"),
    )
