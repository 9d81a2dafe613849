"""What the terminal shows of a running capture."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from capture import Capture
from capture.channel import CameraStatus
from capture.manifest import Gap, SignalRecord
from capture.phones.troubles import advice
from capture.signals.recorder import SignalStatus
from capture.take import Take
from rig.problems import Problem

_ALARM = "bold white on red"
# A trial's summary names this many of each camera's gaps.
_MOST_GAPS = 5
_STATES = {
    "joining": ("joining", "yellow"),
    "ready": ("ready", "green"),
    "streaming": ("ok", "green"),
    "stalled": ("STALLED", _ALARM),
    "camera_lost": ("CAMERA LOST", _ALARM),
    "daemon_lost": ("UNREACHABLE", _ALARM),
    "ended": ("ended", "dim"),
}
_ANGLES = (
    "shoulder_flexion",
    "shoulder_abduction",
    "elbow_flexion",
    "hip_flexion",
    "hip_abduction",
    "knee_flexion",
)


def screen(
    capture: Capture,
    disk_left_s: float | None,
    angles: Mapping[str, float | str] | None,
    notices: Sequence[Problem],
    help: str,
    next_labels: Mapping[str, str],
) -> RenderableType:
    cameras = capture.status()
    parts: list[RenderableType] = [_headline(capture), _labels(capture, next_labels)]
    parts.append(_camera_table(cameras, capture.offsets_ms()))
    parts += [Text(f"{camera.name}: {problem}", "red") for camera in cameras if (problem := _problem(camera))]
    parts += [
        Text(_stream_text(s), "" if s.state == "streaming" else _ALARM) for s in capture.signals.status()
    ]
    parts.append(Text("" if disk_left_s is None else _disk(cameras, disk_left_s)))
    if angles is not None:
        parts.append(_angle_table(angles) if angles else Text("Live angles: loading the model…", "dim"))
    return Group(*parts, *(Text(str(notice), "bold yellow") for notice in notices), Text(help, "dim"))


def status_line(capture: Capture, angles: Mapping[str, float | str] | None) -> str:
    """For a log file."""
    cameras = "; ".join(
        f"{c.name} {_state(c)[0]}, {c.rate_hz:.0f} fps, {c.lost} lost" for c in capture.status()
    )
    cameras += "".join(f"; {_stream_text(stream)}" for stream in capture.signals.status())
    shown = {f"{angle}_{side}" for angle in _ANGLES for side in "lr"}
    measured = ", ".join(
        f"{name} {_reading(value)}" for name, value in (angles or {}).items() if name in shown
    )
    return f"{_headline(capture).plain.strip()}: {cameras}" + (f"\n  {measured}" if measured else "")


def summary(take: Take) -> list[str]:
    cameras, skew = take.manifest.cameras, take.manifest.skew
    stored, lost = sum(c.frames_stored for c in cameras), sum(c.frames_lost for c in cameras)
    apart = f", frames {skew.median_ms:.1f} ms apart (at most {skew.max_ms:.1f})" if skew else ""
    return [
        f"{take.folder}: {stored:,} frames from {len(cameras)} camera{'s' * (len(cameras) > 1)}, "
        f"{lost:,} lost{apart}",
        *(line for camera in cameras for line in _gap_lines(camera.name, camera.gaps)),
        *(line for stream in take.manifest.signals for line in _stream_summary(stream)),
    ]


def _gap_lines(camera: str, gaps: Sequence[Gap]) -> list[str]:
    """The largest gaps in the order of their times, and then the sum of the rest."""
    by_size = sorted(gaps, key=lambda gap: -gap.frames)
    lines = [
        f"  {camera} lost {gap.frames:,} from {gap.from_s:.1f} to {gap.to_s:.1f} s: {gap.reason}"
        for gap in sorted(by_size[:_MOST_GAPS], key=lambda gap: gap.from_s)
    ]
    if rest := sum(gap.frames for gap in by_size[_MOST_GAPS:]):
        lines.append(f"  {camera} lost {rest:,} more, which trial.toml lists")
    return lines


def _stream_summary(stream: SignalRecord) -> list[str]:
    return [
        f"  {stream.name}: {stream.samples_stored:,} samples",
        *(
            f"  {stream.name} has none from {gap.from_s:.1f} to {gap.to_s:.1f} s: {gap.reason}"
            for gap in stream.gaps[:5]
        ),
    ]


def _stream_text(stream: SignalStatus) -> str:
    state = "ok" if stream.state == "streaming" else stream.state.replace("_", " ").upper()
    rate = f" at {stream.rate_hz:g} Hz" if stream.rate_hz else ""
    return f"{stream.name} {state}, {stream.channels} channel{'s' * (stream.channels != 1)}{rate}"


def _problem(camera: CameraStatus) -> str:
    return advice(camera) if camera.phone and camera.state != "streaming" else camera.problem


def _state(camera: CameraStatus) -> tuple[str, str]:
    """Its words and their style."""
    named = camera.gap and (camera.problem or camera.state == "streaming")
    return (camera.gap.replace("_", " ").upper(), _ALARM) if named else _STATES[camera.state]


def _headline(capture: Capture) -> Text:
    if take := capture.recording:
        minutes, seconds = divmod(int(capture.elapsed_s(take)), 60)
        marks = f"  mark {take.signals.marked}" if take.signals.marked else ""
        return Text.assemble((" RECORDING ", _ALARM), f" {minutes}:{seconds:02}  {take.folder}{marks}")
    if awaited := {name for take in capture.takes if not take.closed for name in take.awaited()}:
        return Text.assemble(
            (" STOPPED ", "reverse"), f" waiting for the last frames of {', '.join(sorted(awaited))}"
        )
    return Text(" NOT RECORDING ", "reverse")


def _labels(capture: Capture, next_labels: Mapping[str, str]) -> Text:
    take = capture.recording
    words = " · ".join((take.manifest.labels if take else next_labels).values()) or "no labels"
    return Text.assemble("This trial: " if take else "Next trial: ", (words, "bold"))


def _camera_table(cameras: Sequence[CameraStatus], offsets_ms: Mapping[str, float]) -> Table:
    table = Table("Camera", "State", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    remote = any(camera.clock.uncertainty_ns for camera in cameras)
    for heading in ("Rate", "Stored", "Lost", "Waiting", "Skew", *["Clock"] * remote):
        table.add_column(heading, justify="right", no_wrap=True)
    for camera in cameras:
        table.add_row(
            Text(camera.name),
            Text(*_state(camera)),
            f"{camera.rate_hz:.1f}",
            f"{camera.stored:,}",
            Text(f"{camera.lost:,}", "bold red" if camera.lost else ""),
            f"{camera.waiting:,}",
            f"{offsets_ms[camera.name]:+.1f} ms" if camera.name in offsets_ms else "",
            *[f"±{camera.clock.uncertainty_ns / 1e6:.2f} ms"] * remote,
        )
    return table


def _disk(cameras: Sequence[CameraStatus], left_s: float) -> str:
    left = f"{left_s // 3600:,.0f} h" if left_s > 7200 else f"{left_s / 60:.0f} min"
    rate = f"{sum(camera.bytes_per_s for camera in cameras) / 1e6:.1f} MB/s"
    return f"Disk: {left if left_s > 120 else f'{left_s:.0f} s'} left at {rate}"


def _angle_table(angles: Mapping[str, float | str]) -> Table:
    table = Table("Live angle", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in ("Left", "Right"):
        table.add_column(heading, justify="right", min_width=17)
    for angle in _ANGLES:
        readings = [angles.get(f"{angle}_{side}", "") for side in "lr"]
        label = angle.replace("_", " ") + " (modelled)" * (angle == "hip_flexion")
        table.add_row(label, *(Text(_reading(r), "dim" if isinstance(r, str) else "bold") for r in readings))
    return table


def _reading(value: float | str) -> str:
    return value if isinstance(value, str) else f"{round(value)}°"
