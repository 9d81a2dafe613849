"""Replaying many trials."""
