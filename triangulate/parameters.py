"""A camera as 15 numbers, and how pixels change with each. These are the rows of `Rig.covariance`."""

from dataclasses import replace

import numpy as np

from triangulate.arrays import Floats
from triangulate.lens import Lens
from triangulate.rig import Camera, Rig
from triangulate.rigid import camera_from_world, nudge, placed

POSE = slice(0, 6)
"""A small turn (radians) and then a shift (metres) of the world, in the camera's axes."""
TURN, SHIFT = slice(0, 3), slice(3, 6)
LENS = slice(6, 15)
"""fx, fy - fx, cx and cy in pixels, then the distortion terms; a fisheye's fifth is unused."""
FOCAL, FIRST_RADIAL = slice(6, 7), slice(10, 11)
COUNT = 15
LAG = COUNT
"""In a solve, a camera's parameters are followed by its clock's lag, then by the scene's other unknowns."""


def lens_terms(lens: Lens) -> Floats:
    (fx, _, cx), (_, fy, cy) = lens.matrix[:2]
    return np.array([fx, fy - fx, cx, cy, *lens.distortions, 0.0][:9])


def lens_from_terms(terms: Floats, size: tuple[int, int], fisheye: bool) -> Lens:
    fx, stretch, cx, cy = terms[:4]
    matrix = np.array([[fx, 0, cx], [0, fx + stretch, cy], [0, 0, 1]])
    return Lens(size, matrix, np.array(terms[4 : 8 if fisheye else 9]), fisheye)


def stepped(camera: Camera, step: Floats) -> Camera:
    """The camera with `step` added to its parameters."""
    lens = camera.lens
    if step[LENS].any():
        lens = lens_from_terms(lens_terms(lens) + step[LENS], lens.size, lens.fisheye)
    moved = placed(camera, nudge(step[POSE]) @ camera_from_world(camera))
    return replace(moved, lens=lens)


def stepped_rig(rig: Rig, steps: Floats) -> Rig:
    return replace(rig, cameras=tuple(stepped(camera, step) for camera, step in zip(rig, steps, strict=True)))


def steps_between(before: Rig, after: Rig) -> Floats:
    """(camera, parameter): what `stepped_rig` needs to make the one of the other."""
    from scipy.spatial.transform import Rotation

    pairs = list(zip(before, after, strict=True))
    moves = np.array([camera_from_world(b) @ np.linalg.inv(camera_from_world(a)) for a, b in pairs])
    lenses = [lens_terms(b.lens) - lens_terms(a.lens) for a, b in pairs]
    return np.hstack([Rotation.from_matrix(moves[:, :3, :3]).as_rotvec(), moves[:, :3, 3], lenses])


def pixels_of(lens: Lens, points: Floats) -> Floats:
    """(3, ...) in the camera's frame -> (2, ...). Unlike `Lens.project` it answers everywhere."""
    bent = (_fisheye if lens.fisheye else _pinhole)(lens.distortions, points, None)
    return np.stack([bent[axis] * lens.matrix[axis, axis] + lens.matrix[axis, 2] for axis in (0, 1)])


def pixel_jacobian(lens: Lens, points: Floats, out: Floats) -> Floats:
    """`pixels_of`, which also fills `out`, (parameter, 2, ...), with the pixels' derivatives."""
    out[6:10] = 0
    bent = (_fisheye if lens.fisheye else _pinhole)(lens.distortions, points, out)
    x, y, z = points
    pixels = np.empty(out.shape[1:])
    for axis in (0, 1):
        focal, jacobian = lens.matrix[axis, axis], out[:, axis]
        jacobian[3:6] *= focal
        jacobian[10:15] *= focal
        jacobian[0] = y * jacobian[5] - z * jacobian[4]
        jacobian[1] = z * jacobian[3] - x * jacobian[5]
        jacobian[2] = x * jacobian[4] - y * jacobian[3]
        jacobian[6], jacobian[8 + axis] = bent[axis], 1
        pixels[axis] = bent[axis] * focal + lens.matrix[axis, 2]
    out[7, 1] = bent[1]
    return pixels


def _pinhole(terms: Floats, points: Floats, out: Floats | None) -> tuple[Floats, Floats]:
    k1, k2, p1, p2, k3 = terms
    per_z = 1 / np.maximum(points[2], 0.05 * (np.abs(points[0]) + np.abs(points[1])) + 1e-9)
    x, y = points[0] * per_z, points[1] * per_z
    xx, xy, yy = x * x, 2 * x * y, y * y
    r2 = xx + yy
    scale = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
    wide, tall = r2 + 2 * xx, r2 + 2 * yy
    if out is not None:
        slope = k1 + r2 * (2 * k2 + 3 * k3 * r2)
        out[3, 0] = (scale + 2 * slope * xx + 2 * p1 * y + 6 * p2 * x) * per_z
        out[3, 1] = out[4, 0] = (slope * xy + 2 * p1 * x + 2 * p2 * y) * per_z
        out[4, 1] = (scale + 2 * slope * yy + 2 * p2 * x + 6 * p1 * y) * per_z
        out[5] = -out[3] * x - out[4] * y
        out[10, 0], out[10, 1] = x * r2, y * r2
        out[11] = out[10] * r2
        out[12, 0], out[12, 1], out[13, 0], out[13, 1] = xy, tall, wide, xy
        out[14] = out[11] * r2
    return x * scale + p1 * xy + p2 * wide, y * scale + p2 * xy + p1 * tall


def _fisheye(terms: Floats, points: Floats, out: Floats | None) -> tuple[Floats, Floats]:
    k1, k2, k3, k4 = terms
    radius = np.maximum(np.hypot(points[0], points[1]), 1e-12)
    x, y, z = points[0] / radius, points[1] / radius, points[2]
    angle = np.arctan2(radius, z)
    a2 = angle * angle
    bent = angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
    if out is not None:
        slope = (1 + a2 * (3 * k1 + a2 * (5 * k2 + a2 * (7 * k3 + a2 * 9 * k4)))) / (radius**2 + z * z)
        around = bent / radius
        outward = slope * z - around
        out[3, 0], out[4, 1] = around + outward * x * x, around + outward * y * y
        out[3, 1] = out[4, 0] = outward * x * y
        out[5, 0], out[5, 1] = -slope * radius * x, -slope * radius * y
        out[10, 0], out[10, 1] = x * angle * a2, y * angle * a2
        for term in (11, 12, 13):
            out[term] = out[term - 1] * a2
        out[14] = 0
    return x * bent, y * bent
