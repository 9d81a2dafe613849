"""The page on which a trial's keypoints are looked at and mended."""
