"""JᵀWJ in blocks, and the Schur elimination of its landmarks: a board's poses, or single points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triangulate.arrays import Floats, Ints

_COLUMNS_AT_ONCE = 1536


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """A camera's unknowns have one more entry at their end, for the residuals."""

    camera_of: Ints
    landmark_of: Ints
    """(view,), rising without gaps."""
    camera: Floats
    """(camera, unknown, unknown)."""
    mixed: Floats
    """(view, unknown, 6): a camera against its landmark."""
    landmark: Floats
    """(view, 6, 6): each view's share of its landmark's block."""

    @property
    def diagonal(self) -> Floats:
        """(camera, unknown), before anything is eliminated."""
        return np.asarray(np.einsum("cii->ci", self.camera)[:, :-1])

    def landmark_inverses(self, damping: float | Floats = 0.0) -> Floats:
        blocks, identity = self._by_landmark(self.landmark), np.eye(self.landmark.shape[1])
        return np.linalg.inv(blocks * (1 + identity * np.reshape(damping, (-1, 1, 1))) + 1e-9 * identity)

    def eliminate(self, inverses: Floats) -> tuple[Floats, Floats]:
        """The Schur complement over all cameras' unknowns, and its right-hand side. Linear in landmarks."""
        cameras, unknowns, size = len(self.camera), self.camera.shape[1] - 1, inverses.shape[1]
        roots = np.linalg.cholesky((inverses + inverses.mT) / 2)
        matrix = np.einsum("ab,aij->aibj", np.eye(cameras), self.camera[:, :-1, :-1])
        matrix, count = matrix.reshape(cameras * unknowns, -1), _COLUMNS_AT_ONCE // size
        for first in range(0, len(roots), count):
            run = slice(*np.searchsorted(self.landmark_of, [first, first + count]))
            landmarks = self.landmark_of[run]
            dense = np.zeros((cameras, unknowns, landmarks[-1] - first + 1, size))
            dense[self.camera_of[run], :, landmarks - first] = self.mixed[run, :-1] @ roots[landmarks]
            flat = dense.reshape(len(matrix), -1)
            matrix -= flat @ flat.T
        right = self.camera[:, :-1, -1].copy()
        alone = self.back_substitute(inverses, np.zeros_like(right))[self.landmark_of]
        pulls = np.einsum("vij,vj->vi", self.mixed[:, :-1], alone)
        return matrix, (right - (np.arange(cameras)[:, None] == self.camera_of) @ pulls).ravel()

    def back_substitute(self, inverses: Floats, camera_steps: Floats) -> Floats:
        """(landmark, 6): each one's best step, once the cameras have taken theirs."""
        pull = self.mixed[:, -1] - np.einsum("vi,vij->vj", camera_steps[self.camera_of], self.mixed[:, :-1])
        return np.asarray(np.einsum("pij,pj->pi", inverses, self._by_landmark(pull)))

    def _by_landmark(self, values: Floats) -> Floats:
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.landmark_of, prepend=-1)), axis=0)


class Eliminated(NamedTuple):
    """What is left of `BiasedEquations` without its points and biases, and how those follow a step."""

    reduced: Floats
    """(kind, every camera's unknowns, the same + 1): its share of the Schur complement and the right side."""
    point_inverses: Floats
    """(kind, body, 3, 3)"""
    bias_follows: Floats
    """(kind, every camera's two biases, every camera's unknowns + 1)"""


@dataclass(frozen=True, eq=False)
class BiasedEquations:
    """Each kind of point gives every camera two more unknowns, its bias. They are eliminated last."""

    by_camera: Floats
    """(camera, column, 2, kind, body): weighted derivatives by the unknowns and the bias, then residuals."""
    by_point: Floats
    """(camera, 3, 2, kind, body)"""
    bias: Floats
    """(2, camera, kind)"""
    bias_weight: float
    skipped: int = 0
    """How many of each camera's first unknowns have no column, because they are not to move."""

    @property
    def diagonal(self) -> Floats:
        """(camera, unknown), before anything is eliminated."""
        columns = self.by_camera[:, :-3]
        return np.pad(np.einsum("cnakb,cnakb->cn", columns, columns), [(0, 0), (self.skipped, 0)])

    def landmark_inverses(self, damping: float = 0.0) -> Eliminated:
        cameras, columns, _, kinds, _ = self.by_camera.shape
        blocks = np.einsum("ciakb,cjakb->kbij", self.by_point, self.by_point)
        inverses = np.linalg.inv(blocks * (1 + damping * np.eye(3)) + 1e-9 * np.eye(3))
        roots = np.ascontiguousarray(np.linalg.cholesky((inverses + inverses.mT) / 2).transpose(2, 3, 0, 1))
        whitened = np.einsum("ciakb,ijkb->cjakb", self.by_point, roots)
        mixed = np.einsum("cnakb,cjakb->kcnjb", self.by_camera, whitened).reshape(
            kinds, cameras * columns, -1
        )
        matrices = -mixed @ mixed.mT
        rows = np.arange(cameras * columns).reshape(cameras, columns)
        for own, derivatives in zip(rows, self.by_camera, strict=True):
            flat = derivatives.transpose(2, 0, 1, 3).reshape(kinds, columns, -1)
            matrices[:, own[:, None], own] += flat @ flat.mT
        kept, bias = rows[:, :-3].ravel(), rows[:, -3:-1].ravel()
        # Each camera's residuals have been a column of their own. Together they are the right-hand side.
        system = np.dstack([matrices[:, :, kept], matrices[:, :, rows[:, -1]].sum(axis=-1)])
        coupling = system[:, bias]
        coupling[..., -1] -= self.bias_weight * self.bias.T.reshape(kinds, -1)
        follows = np.linalg.solve(
            matrices[:, bias[:, None], bias] + self.bias_weight * np.eye(len(bias)), coupling
        )
        return Eliminated(system[:, kept] - coupling[..., :-1].mT @ follows, inverses, follows)

    def eliminate(self, eliminated: Eliminated) -> tuple[Floats, Floats]:
        """The Schur complement over all cameras' unknowns, and its right-hand side."""
        cameras, columns = self.by_camera.shape[:2]
        moving = np.tile(np.arange(self.skipped + columns - 3) >= self.skipped, cameras)
        matrix, right = np.zeros((len(moving), len(moving))), np.zeros(len(moving))
        reduced = eliminated.reduced.sum(axis=0)
        matrix[np.ix_(moving, moving)], right[moving] = reduced[:, :-1], reduced[:, -1]
        return matrix, right

    def back_substitute(self, eliminated: Eliminated, camera_steps: Floats) -> tuple[Floats, Floats]:
        """The points' steps, (3, kind, body), and the biases', (2, camera, kind)."""
        steps = camera_steps[:, self.skipped :]
        bias_steps = (eliminated.bias_follows @ np.append(-steps, 1)).reshape(-1, len(steps), 2).T
        left = self.by_camera[:, -1] - np.einsum("cn,cnakb->cakb", steps, self.by_camera[:, :-3])
        left -= np.einsum("nck,cnakb->cakb", bias_steps, self.by_camera[:, -3:-1])
        pulls = np.einsum("ciakb,cakb->kbi", self.by_point, left)
        return np.einsum("kbij,kbj->ikb", eliminated.point_inverses, pulls), bias_steps
