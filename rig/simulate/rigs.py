"""Made-up rigs. Their world is in metres, with z up and the origin on the floor in the middle."""

import numpy as np
from numpy.typing import ArrayLike

from triangulate import Camera, Floats, Lens, Rig

UP = np.array([0.0, 0.0, 1.0])


def surround(
    count: int = 6,
    radius_m: float = 3.0,
    arc_deg: float = 360.0,
    size: tuple[int, int] = (1280, 720),
    seed: int = 0,
) -> Rig:
    """Webcams `cam1`, `cam2`… that face the middle, each with its own lens, height and aim.

    On a full circle they are evenly spaced. An arc is centred on +x, which the simulated person faces.
    """
    random = np.random.default_rng(seed)
    if arc_deg >= 360:
        azimuths = (np.arange(count) + 0.5) * 2 * np.pi / count
    else:
        azimuths = np.radians(np.linspace(-arc_deg / 2, arc_deg / 2, count))
    cameras = []
    for number, azimuth in enumerate(azimuths, start=1):
        position = np.array([radius_m * np.cos(azimuth), radius_m * np.sin(azimuth), random.uniform(1.2, 2)])
        rotation = looking_at(position, UP + random.uniform(-0.05, 0.05, 3))
        cameras.append(Camera(f"cam{number}", _webcam(size, random), rotation, -rotation @ position))
    return Rig(tuple(cameras), up=UP)


def looking_at(position_m: ArrayLike, target_m: ArrayLike) -> Floats:
    """The rotation, camera from world, of a level camera."""
    forward = np.subtract(target_m, position_m, dtype=np.float64)
    right = np.cross(forward, UP)
    axes = np.array([right, np.cross(forward, right), forward])
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))


def _webcam(size: tuple[int, int], random: np.random.Generator) -> Lens:
    focal = 0.68 * max(size) * random.uniform(0.96, 1.04)
    centre = np.multiply(size, 0.5 + random.uniform(-0.01, 0.01, 2))
    matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    distortions = np.array(
        [random.uniform(-0.1, 0.05), random.uniform(0, 0.05), *random.normal(0, 4e-4, 2), 0]
    )
    return Lens(size, matrix, distortions)
