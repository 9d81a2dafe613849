"""How long work tells its caller where it is, without knowing what shows it."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the step's name, the units done and the units in all. May be called from any thread."""


def silent(step: str, done: int, total: int) -> None:
    """The `Progress` of a caller that doesn't want to know."""
