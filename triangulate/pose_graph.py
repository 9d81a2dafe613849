"""A first placing of the cameras, from the frames in which two of them saw the board."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from triangulate.arrays import Floats
from triangulate.rigid import fit_motion, transform_points
from triangulate.views import BoardViews

FEWEST_SHARED_FRAMES = 3
_FRAMES_TRIED = 40


@dataclass(frozen=True, eq=False)
class Link:
    """Where two cameras stand to each other."""

    first: int
    second: int
    frames: int
    second_from_first: Floats
    misfit: float
    """The median distance between the two cameras' boards, over the board's distance from them."""
    mirrored_misfit: float
    """The same with one camera's picture flipped; NaN if that was not tried."""


def links(views: BoardViews, camera_from_board: Floats, try_mirrored: bool = False) -> list[Link]:
    """Every pair of cameras that saw the board together, the most trustworthy first."""
    view_of = np.full((views.camera.max() + 1, views.pose.max() + 1), -1)
    view_of[views.camera, views.pose] = np.arange(len(views))
    low, high = views.corners_m.min(axis=0), views.corners_m.max(axis=0)
    outline = np.array([low, [high[0], low[1], 0], high, [low[0], high[1], 0]])
    found = []
    for first, second in combinations(range(len(view_of)), 2):
        shared = np.flatnonzero((view_of[first] >= 0) & (view_of[second] >= 0))
        if len(shared) >= FEWEST_SHARED_FRAMES:
            tried = shared[np.unique(np.linspace(0, len(shared) - 1, _FRAMES_TRIED).astype(int))]
            a, b = (
                transform_points(camera_from_board[view_of[camera, tried]], outline)
                for camera in (first, second)
            )
            mirrored_misfit = _agreed_motion(a, b * [-1, 1, 1])[1] if try_mirrored else np.nan
            found.append(Link(first, second, len(shared), *_agreed_motion(a, b), mirrored_misfit))
    return sorted(found, key=lambda link: (link.misfit + 0.002) / np.sqrt(min(link.frames, _FRAMES_TRIED)))


def groups(cameras: int, pairs: list[tuple[int, int]]) -> list[list[int]]:
    """The sets of cameras that chains of pairs join, the largest first."""
    label = np.arange(cameras)
    for a, b in pairs:
        label[label == label[b]] = label[a]
    found = [np.flatnonzero(label == value).tolist() for value in np.unique(label)]
    return sorted(found, key=lambda group: (-len(group), group))


def spanning_tree(cameras: int, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Kruskal's algorithm: of pairs in order of preference, each that joins two groups of cameras."""
    label, tree = np.arange(cameras), []
    for a, b in pairs:
        if label[a] != label[b]:
            label[label == label[b]] = label[a]
            tree.append((a, b))
    return tree


def place_cameras(cameras: int, links: list[Link]) -> Floats:
    """(camera, 4, 4): `camera_from_world` along the best links, with the first camera as the world."""
    poses = {0: np.eye(4)}
    while len(poses) < cameras:
        link = next(link for link in links if (link.first in poses) != (link.second in poses))
        if link.first in poses:
            poses[link.second] = link.second_from_first @ poses[link.first]
        else:
            poses[link.first] = np.linalg.inv(link.second_from_first) @ poses[link.second]
    return np.array([poses[camera] for camera in range(cameras)])


def _agreed_motion(a: Floats, b: Floats) -> tuple[Floats, float]:
    """From (frame, point, 3) in two cameras: start at the frame that suits most others, refit on those."""

    def distances(b_from_a: Floats) -> Floats:
        return np.asarray(
            np.linalg.norm(transform_points(b_from_a[..., None, :, :], a) - b, axis=-1).mean(axis=-1)
        )

    candidates = fit_motion(a, b)
    best = candidates[np.median(distances(candidates), axis=1).argmin()]
    for _ in range(3):
        near = distances(best) <= 2 * np.median(distances(best))
        best = fit_motion(a[near].reshape(-1, 3), b[near].reshape(-1, 3))
    return best, float(np.median(distances(best)) / np.median(np.linalg.norm([a, b], axis=-1)))
