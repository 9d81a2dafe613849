"""Failures that a user can act on. Each message gives the cause and the next step."""


class RigError(Exception):
    """A job or a check failed. The command exits with 1."""


class InputError(RigError, ValueError):
    """A file, flag or argument can't be used as given. The command exits with 2."""
