"""From each camera's keypoints to each person's 3D points."""
