"""From pictures to 2D keypoints."""
