"""`rig demo`."""

from pathlib import Path
from typing import Annotated

import typer

from rig.cli.terminal import progress_bars

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path | None, typer.Option(help="A new folder; by default rig-demo here.")] = None,
) -> None:
    """The whole job on six simulated cameras, held against the simulator's truth. No camera needed."""
    from rig.recording.demo import run_demo

    with progress_bars() as progress:
        done = run_demo(out, progress)
    print("Error against the simulator's truth")
    print(f"  calibration  {done.calibration_mm:5.2f} mm  RMS over a room of 2 × 2 × 1.9 m")
    print(f"  joints       {done.joints_mm:5.2f} mm  RMS, with {done.measured_share:.0%} of them measured")
    print(f"  angles       {done.angles_deg:5.2f}°    mean, at hips, knees, shoulders and elbows")
    print(f"  strides      {done.stride_length_mm:5.2f} mm  mean, in the length of {done.strides} strides")
    print(f"Calibration: {done.calibration_page}")
    print(f"Report: {done.report}")
    print(f"Gait: {done.gait_page}")
