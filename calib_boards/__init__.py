"""Describe, print, detect and identify calibration boards."""
