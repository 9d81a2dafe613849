"""Jumps and drop jumps, on one leg or two."""
