"""Failures that a user can act on. Each message gives the cause and the next step."""


class CaptureError(Exception):
    """A camera, a daemon or the disk failed."""


class BadInputError(CaptureError, ValueError):
    """A file, source or setting can't be used as given."""
