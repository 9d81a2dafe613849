"""Replaying one trial: from videos or keypoints to results."""
