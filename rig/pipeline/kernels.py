"""Loading numba's loops before they are needed, beside work that leaves Python's lock free."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from rig.anatomy import skeleton_of
from rig.anatomy.angles import HIPS
from rig.association.matching import match_views
from rig.association.sides import mend_sides
from rig.model.motion import Keypoints
from triangulate import Rig


@contextmanager
def loading_kernels(rig: Rig) -> Iterator[None]:
    """Meanwhile another thread loads those of a replay, which after an install means compiling them."""
    with ThreadPoolExecutor(1, "kernels") as aside:
        loaded = aside.submit(_run_each, rig)
        yield
    loaded.result()


def _run_each(rig: Rig) -> None:
    """On two frames of nothing, in the order in which a replay needs them."""
    skeleton, unseen = skeleton_of(HIPS), np.full((len(rig), 2, len(HIPS), 2), np.nan)
    match_views(rig, [Keypoints(skeleton, np.zeros(1), np.zeros(2, int), view) for view in unseen], [0, 1])
    mend_sides(rig, unseen, skeleton)
    rig.agreeing_views(unseen, 1.0)
