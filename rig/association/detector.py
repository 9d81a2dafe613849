"""How a pose network errs. Every stage that weighs keypoints against each other takes it from here.

Lengths are in body sizes, and were set on OpenPose's and BlazePose's keypoints of `balancing`.
"""

DETECTOR_ERROR = 0.02
"""The usual distance of a keypoint from its joint, in one view."""
KEYPOINT_SD = 0.008
"""The SD of a good detector's random error on each axis, and of its bias in one joint and view."""
SAME_SPOT = 0.15
"""About 25 cm: while a body stays this near one spot, a detector repeats its errors. It was not fitted."""
