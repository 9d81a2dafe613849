"""Failures that a user can act on. Each has a code and fields, and reads as its cause and the next step."""

from rig.problems import Problem
from rig.problems.catalogue import entries


class RigError(Exception):
    """A job or a check failed. The command exits with 1.

    It is made from a code of the catalogue and its fields, or from a `Problem` or another error. Any other
    message, such as a plug-in's sentence, reads as it is and has the code `text`.
    """

    def __init__(self, message: object = "", /, *more: object, **fields: object) -> None:
        coded = isinstance(message, str) and (fields or message in entries())
        self.problem = Problem(str(message), **fields) if coded else Problem.of(message)
        self.code, self.fields = self.problem.code, self.problem.fields
        super().__init__(str(self.problem), *more)


class InputError(RigError, ValueError):
    """A file, flag or argument can't be used as given. The command exits with 2."""
