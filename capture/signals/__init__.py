"""Streams of samples, such as forces or EMG, recorded beside the cameras and on their clock."""

FOLDER = "signals"
"""In a trial's folder."""
