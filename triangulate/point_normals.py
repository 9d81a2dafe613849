"""The 3×3 normal matrices of many points at once. With the matrix's axes first, each step is a flat loop."""

import numpy as np

from triangulate.arrays import Bools, Floats


def normal_matrices(rays: Floats, used: Bools) -> Floats:
    """(3, 3, ...): sum(I - d d') over the `used` of (3, camera, ...) unit rays. The others must be 0."""
    rays = np.ascontiguousarray(rays)
    normal = -np.einsum("ic...,jc...->ij...", rays, rays)
    normal[range(3), range(3)] += used.sum(axis=0)
    return np.asarray(normal)


def symmetric_inverses(matrices: Floats, least_determinant: float = 0.0) -> Floats:
    """Of (3, 3, ...), by their adjugates, which takes a tenth of LAPACK's time. NaN for a singular one."""
    (xx, xy, xz), (_, yy, yz), (_, _, zz) = matrices
    a, b, d = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    e, f, g = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    determinant = xx * a + xy * b + xz * d
    adjugate = np.array([[a, b, d], [b, e, f], [d, f, g]])
    return np.asarray(adjugate / np.where(determinant > least_determinant, determinant, np.nan))
