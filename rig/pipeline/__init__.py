"""Whole jobs: the stages joined to their inputs and outputs."""
