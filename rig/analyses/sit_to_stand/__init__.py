"""Rises from a chair: five times, and in 30 s."""
