"""Failures that a user can act on. Each message gives the cause and the next step."""


class CaptureError(Exception):
    """A camera, a daemon or the disk failed.

    Where an application may have a step of its own to add, there is a `code`, with `fields`.
    """

    def __init__(self, message: object = "", /, code: str = "", **fields: object) -> None:
        super().__init__(message)
        self.code, self.fields = code, fields


class BadInputError(CaptureError, ValueError):
    """A file, source or setting can't be used as given."""
