"""Timestamped frames: sources, daemon, wire, clocks, coordinator and the trial on disk."""
