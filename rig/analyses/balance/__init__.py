"""Sway in quiet standing."""
