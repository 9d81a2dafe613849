"""Many trials together: their rows in long form, how each was measured, and their means across people."""
