"""What a trial's summary keeps of its cameras and their calibration, for a methods section."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from rig.model.motion import Keypoints
from rig.model.summary import CalibrationRecord, Equipment, Summary
from rig.pipeline.cameras import PairedCameras
from rig.signal.sampling import rate_of
from rig.store.hashes import calibration_hash
from rig.store.replacing import our_metadata
from triangulate import Floats


def add_equipment(
    summary: Summary, own_s: Mapping[str, Floats], views: Mapping[str, Keypoints], cameras: PairedCameras
) -> None:
    """`own_s` are the times of each camera's own frames. A camera that was left out plays no part."""
    used = summary["cameras"] or list(views)
    sizes = [views[camera].size for camera in used]
    summary["equipment"] = Equipment(
        rates_hz=[round(rate_of(own_s[camera]), 2) for camera in used],
        sizes_px=[list(map(int, size)) for size in sizes if size] if all(sizes) else [],
    )
    if cameras.whole:
        summary["equipment"]["calibration_hash"] = calibration_hash(cameras.whole)
    metadata = our_metadata(cameras.file) if cameras.file else {}
    board = metadata.get("board")
    metadata |= board if isinstance(board, dict) else {}
    # The file may have been edited by hand. What can't be read is then unknown.
    with suppress(msgspec.ValidationError):
        if record := msgspec.convert(metadata, CalibrationRecord):
            summary["equipment"]["calibration"] = record
