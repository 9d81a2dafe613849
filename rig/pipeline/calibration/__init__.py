"""Calibrating a rig from a recording, checking it, and converting it."""
