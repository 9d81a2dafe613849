"""Messages for someone who has the page and no terminal."""

from capture.manifest import CameraRecord
from rig.problems import Problem
from rig.store.trial_index import Listing

_LOSSES = {
    "camera_dropped": "the camera skipped them",
    "camera_stalled": "it stalled",
    "camera_lost": "it was unplugged",
    "daemon_lost": "it was unreachable",
    "daemon_disk_full": "its machine's disk was full",
    "not_delivered": "they were not waited for",
    "disk_full": "the disk was full",
    "write_failed": "writing failed",
}
_ENDINGS = {
    "interrupted": "It was cut short, or is still being recorded.",
    "disk_full": "It ended early: the disk was full.",
    "write_failed": "It ended early: writing failed.",
}
_GAPS_NAMED = 3


def for_page(message: object) -> str:
    """An error, a problem or a plain sentence, in the page's words."""
    return Problem.of(message).text


def recorded_nothing(trial: Listing) -> bool:
    return 0 < trial.cameras == sum(not camera.frames_stored for camera in trial.incomplete)


def recording_faults(trial: Listing) -> list[str]:
    if recorded_nothing(trial):
        return ["No camera gave a picture, so nothing was recorded."]
    faults = [trial.fault, _ENDINGS.get(trial.ended, ""), *map(_losses, trial.incomplete), *trial.warnings]
    return [for_page(fault) for fault in faults if fault]


def _losses(camera: CameraRecord) -> str:
    if not camera.frames_stored:
        return f"{camera.name} gave no picture."
    gaps = [
        f"from {max(gap.from_s, 0):.1f} to {gap.to_s:.1f} s"
        + (f" ({_LOSSES[gap.reason]})" if gap.reason in _LOSSES else "")
        for gap in camera.gaps[:_GAPS_NAMED]
    ]
    when = ", ".join(gaps) + " and later" * (len(camera.gaps) > _GAPS_NAMED)
    return (
        f"{camera.name} lost {camera.frames_lost:,} frame{'s' * (camera.frames_lost > 1)} {when}".strip()
        + "."
    )
