"""What a stage has to tell the reader of its results."""

from rig.problems import Problem


class Note(Problem):
    """A problem that did not stop the work: `Note("camera_moved", camera="cam1", degrees=2.5)`."""
