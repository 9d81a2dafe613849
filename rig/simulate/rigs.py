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
    room_m: tuple[float, float] | None = None,
) -> Rig:
    """Webcams `cam1`, `cam2`… that face the middle, each with its own lens, height and aim.

    On a full circle they are evenly spaced. An arc is centred on +x, which the simulated person faces.
    In a room, each stands at the wall if that is nearer than `radius_m`, and four take the corners.
    """
    if arc_deg >= 360:
        azimuths = (np.arange(count) + 0.5) * 2 * np.pi / count
    else:
        azimuths = np.radians(np.linspace(-arc_deg / 2, arc_deg / 2, count))
    directions = np.column_stack([np.cos(azimuths), np.sin(azimuths)])
    if room_m is None:
        return standing_at(radius_m * directions, size, seed)
    walls_m = directions / np.abs(directions).max(axis=1, keepdims=True) * room_m / 2
    return standing_at(walls_m * np.minimum(radius_m / np.hypot(*walls_m.T), 1)[:, None], size, seed)


def standing_at(places_m: Floats, size: tuple[int, int] = (1280, 720), seed: int = 0) -> Rig:
    """Webcams as in `surround`, at these (camera, 2) places on the floor."""
    random, cameras = np.random.default_rng(seed), []
    for number, place_m in enumerate(places_m, start=1):
        position = np.array([*place_m, random.uniform(1.2, 2)])
        rotation = looking_at(position, UP + random.uniform(-0.05, 0.05, 3))
        cameras.append(Camera(f"cam{number}", _webcam(size, random), rotation, -rotation @ position))
    return Rig(tuple(cameras), up=UP)


def aim_point_m(rig: Rig) -> Floats:
    """The point nearest to all the optical axes, by least squares."""
    axes = np.array([camera.rotation[2] for camera in rig])
    across = np.eye(3) - axes[:, :, None] * axes[:, None]
    # Parallel axes never meet; a faint pull towards 3 m ahead settles where along them to stand.
    weights = across + 1e-3 * np.eye(3)
    pulls = np.einsum("cij,cj->i", weights, rig.positions_m + 3 * axes)
    return np.asarray(np.linalg.solve(weights.sum(axis=0), pulls))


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
