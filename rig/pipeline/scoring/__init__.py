"""Repetitions and exercise scores, from files to files."""
