"""What one camera's picture shows of a person."""

from dataclasses import dataclass

from triangulate import Floats


@dataclass(frozen=True, eq=False)
class Picture:
    joints: tuple[str, ...]
    pixels: Floats
    """(frame, joint, 2), NaN = unseen."""
    obliquity_deg: Floats
    """(frame,): 0 side-on, 90 face-on, NaN where nothing tells."""
    facing: Floats
    """(frame,): 1 towards the picture's right, -1 towards its left, NaN where unknown."""
