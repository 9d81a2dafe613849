"""Why surround-rig doesn't weight views by confidence, nor call reprojection error accuracy.

In a simulated rig the truth is known, so we can watch reprojection error fall while the true error doesn't.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from rig.simulate import body
from rig.simulate.rigs import surround
from triangulate import Rig
from triangulate.rigid import misses_after_alignment

random = np.random.default_rng(0)
cameras = surround(4)
true_m = body.exercise(np.linspace(0, 4, 20)).reshape(-1, 3)
pixels = cameras.project(true_m) + random.normal(0, 2, (len(cameras), len(true_m), 2))


def show(name, rig, points_m, weights=None):
    misses_px = np.linalg.norm(rig.project(points_m) - pixels, axis=-1)
    error_mm = 1e3 * misses_after_alignment(points_m, true_m).mean()
    print(f"  {name:<30}{np.average(misses_px, weights=weights):10.2f} px{error_mm:10.1f} mm")


# A detector's confidence says how peaked its output is. Here, as there, that says nothing of the error.
confidence = random.uniform(0.1, 1, pixels.shape[:2]) ** 2
rays = cameras.rays(pixels)
across = confidence[..., None, None] ** 2 * (np.eye(3) - rays[..., :, None] * rays[..., None, :])
weighted_m = np.linalg.solve(
    across.sum(axis=0), np.einsum("cpij,cj->pi", across, cameras.positions_m)[..., None]
)

print("Weighting by confidence          reprojection   true error")
show("every view the same", cameras, cameras.triangulate(pixels), confidence)
show("weighted", cameras, weighted_m[..., 0], confidence)


def adjusted(steps):
    """A rig whose focal lengths are all 15% too long, with each camera turned and moved by six numbers."""
    moved = []
    for camera, step in zip(cameras, steps.reshape(-1, 6), strict=True):
        lens = replace(camera.lens, matrix=camera.lens.matrix @ np.diag([1.15, 1.15, 1]))
        turn = Rotation.from_rotvec(step[:3]).as_matrix()
        moved.append(
            replace(
                camera,
                lens=lens,
                rotation=turn @ camera.rotation,
                translation_m=camera.translation_m + step[3:],
            )
        )
    return Rig(tuple(moved))


def reprojection(steps):
    """With the cameras' spread held, since pixels alone can't tell a rig's scale."""
    rig = adjusted(steps)
    spread = 1e3 * (rig.positions_m.std(axis=0).sum() - cameras.positions_m.std(axis=0).sum())
    return np.append(rig.project(rig.triangulate(pixels)) - pixels, spread)


print("Refining a wrong rig on the person")
start = random.normal(0, 0.005, 6 * len(cameras))
for name, steps in (("as it was", start), ("refined", least_squares(reprojection, start, max_nfev=15).x)):
    show(name, adjusted(steps), adjusted(steps).triangulate(pixels))
