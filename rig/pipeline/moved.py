"""Holding a calibration against the trial that is about to be measured with it."""

from collections.abc import Sequence

import numpy as np

from rig.errors import RigError
from rig.motion import Keypoints
from rig.people import Person
from triangulate import Rig

# A camera is at odds with the rest if, of the frames in which it should see the subject and sees someone
# whom no other camera accounts for, it agrees with them in fewer than this share.
_LEAST_AGREEMENT = 0.2


def cameras_to_leave_out(
    rig: Rig, keypoints: Sequence[Keypoints], subject: Person, everyone: Sequence[Person]
) -> dict[str, str]:
    """Each camera that has moved since the calibration, with a sentence that says so."""
    causes = {}
    for index, (name, seen) in enumerate(zip(rig.names, keypoints, strict=True)):
        claimed = np.concatenate([person.rows[:, index] for person in everyone])
        strangers = np.isin(subject.frames, np.delete(seen.frame, claimed[claimed >= 0]))
        agreeing = subject.rows[:, index] >= 0
        if strangers.mean() > 0.5 and agreeing.mean() < _LEAST_AGREEMENT:
            causes[name] = "whom it sees is not where the other cameras see anyone"
    if causes and len(rig) - len(causes) < 2:
        raise RigError("Too few cameras still fit the calibration. Calibrate again.")
    return {
        name: f"{name} was left out: {cause}. Has it moved? Calibrate again."
        for name, cause in causes.items()
    }
