"""Everything that explains the views of loose points, such as people's joints, for the bundle adjuster."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from triangulate import parameters
from triangulate.arrays import Bools, Floats
from triangulate.lens_limits import usual_lens
from triangulate.normal_equations import BiasedEquations
from triangulate.parameters import LAG, LENS, SHIFT, pixel_jacobian, pixels_of, stepped_rig
from triangulate.rig import Rig

UNKNOWNS = LAG + 1
"""Of each camera, where its clock has only a lag. Any further terms of the clock follow that."""
USUAL_FOCAL = 0.85
"""Over the picture's longer side: a view of 60°."""

_FOCAL_LOG_SD = 0.5
_CENTRE_SD, _RADIAL_SD = 0.007, 0.15
_LAG_SD_S = 0.05
_SLIDE_SD_M = 0.05
_CAUCHY_SDS = 1.5


@dataclass(frozen=True, eq=False)
class PointViews:
    """A view is one camera's sight of one point. Arrays end in (camera, kind, body).

    A camera sees all points of a kind, such as left knees, with the same bias.
    """

    seen: Bools
    """A point that fewer than two cameras saw counts as unseen. The other arrays are finite there too."""
    pixels: Floats
    """(2, ...)"""
    velocity: Floats
    """(2, ...) in pixels a second."""
    clock_terms: Floats
    """(term, ...): the seconds by which one unit of each of a clock's unknowns delays the view.

    They are 1 for a lag, the view's time for a drift, and its place in the picture for a readout.
    """
    sd_px: Floats
    bias_sd_px: Floats
    independent_share: Floats
    """Each view's share of one independent observation."""

    @staticmethod
    def of(
        pixels: Floats,
        velocity: Floats,
        sd_px: Floats,
        bias_sd_px: Floats,
        independent_share: Floats,
        clock_terms: Floats | None = None,
    ) -> "PointViews":
        """From (camera, body, kind, 2) twice, with NaN = unseen; (camera, body, kind) twice; and (body,).

        `clock_terms` is (camera, body, kind, term). Without it, each clock has only a lag.
        """
        seen = np.isfinite(pixels[..., 0])
        seen &= seen.sum(axis=0) >= 2

        def laid_out(values: Floats, unseen: float = 0.0) -> Floats:
            known = np.where(seen[..., None] & np.isfinite(values), values, unseen)
            return np.ascontiguousarray(known.transpose(3, 0, 2, 1))

        return PointViews(
            np.ascontiguousarray(seen.transpose(0, 2, 1)),
            laid_out(pixels),
            laid_out(velocity),
            laid_out(np.ones(1) if clock_terms is None else clock_terms),
            laid_out(sd_px[..., None], unseen=1.0)[0],
            laid_out(bias_sd_px[..., None])[0],
            laid_out(independent_share[:, None, None])[0],
        )

    @property
    def redundancy(self) -> float:
        """How many independent residuals are left once the points are fitted."""
        return float((self.independent_share * (2 - 3 / np.maximum(self.seen.sum(axis=0), 1))).sum())


@dataclass(frozen=True, eq=False)
class PointScene:
    SHARED: ClassVar[slice] = slice(0)
    """The cameras share no unknown."""

    rig: Rig
    points_m: Floats
    """(3, kind, body)"""
    clocks: Floats
    """(camera, term): each clock's unknowns, for `PointViews.clock_terms`."""
    clock_sd: Floats
    """(camera, term): how far each is expected to lie from 0."""
    bias: Floats
    """(2, camera, kind), in `PointViews.bias_sd_px`."""
    earlier_m: Floats | None = None
    """(camera, 3): where each stood before. One that was knocked is seldom far from there."""
    first_unknown: int = 0
    """The unknowns before this one are left out of the normal equations. `LAG` fits only clocks, faster."""

    @staticmethod
    def of(rig: Rig, views: PointViews, earlier_m: Floats | None = None) -> "PointScene":
        points_m = rig.triangulate(np.moveaxis(np.where(views.seen, views.pixels, np.nan), 0, -1))
        points_m = np.moveaxis(np.where(np.isnan(points_m), rig.middle_m, points_m), -1, 0)
        clocks, bias = np.zeros((len(rig), len(views.clock_terms))), np.zeros(views.pixels.shape[:3])
        return PointScene(rig, points_m, clocks, np.full_like(clocks, _LAG_SD_S), bias, earlier_m)

    @property
    def lag_s(self) -> Floats:
        """(camera,): how much later than their stamps its pictures were taken."""
        return self.clocks[:, 0]

    def residuals(self, views: PointViews) -> Floats:
        """(2, camera, kind, body) in pixels; 0 where unseen."""
        projected = [pixels_of(camera.lens, self._in_camera(index)) for index, camera in enumerate(self.rig)]
        return np.where(views.seen, self._corrected(views) - np.stack(projected, axis=1), 0)

    def squared_residuals(self, views: PointViews) -> Floats:
        """Each view's, in pixels squared; and last the biases' together, in their SDs."""
        return np.append((self.residuals(views) ** 2).sum(axis=0), (self.bias**2).sum())

    def weights(self, views: PointViews, squares: Floats) -> Floats:
        """Cauchy's loss: a detector's outliers are many, and far out."""
        return np.append(
            views.independent_share.ravel() / (views.sd_px.ravel() ** 2 + squares[:-1] / _CAUCHY_SDS**2), 1
        )

    def normal_equations(self, views: PointViews, weights: Floats) -> BiasedEquations:
        """Linearise about this scene. A view that was exposed late shows its point further along its way."""
        roots, corrected = np.sqrt(weights[:-1]).reshape(views.seen.shape), self._corrected(views)
        unknowns, shape = LAG + len(views.clock_terms), (2, *views.seen.shape[1:])
        by_camera, by_point = [], []
        for index, camera in enumerate(self.rig):
            rows = np.zeros((unknowns + 3, *shape))
            projected = pixel_jacobian(camera.lens, self._in_camera(index), rows[: parameters.COUNT])
            rows[LAG:unknowns] = views.clock_terms[:, None, index] * views.velocity[:, index]
            rows[unknowns, 0] = rows[unknowns + 1, 1] = views.bias_sd_px[index]
            rows[-1] = corrected[:, index] - projected
            by_camera.append(rows[self.first_unknown :] * roots[index])
            by_point.append(np.tensordot(camera.rotation.T, rows[SHIFT], 1) * roots[index])
        return BiasedEquations(
            np.array(by_camera), np.array(by_point), self.bias, float(weights[-1]), self.first_unknown
        )

    def prior(self, views: PointViews) -> tuple[Floats, Floats]:
        away, sd = np.zeros((len(self.rig), LAG)), np.full((len(self.rig), LAG), np.inf)
        for index, camera in enumerate(self.rig):
            # Unlike a board's corners, a detector's errors would pull a lens far, so these don't widen.
            away[index, LENS] = usual_lens(camera.lens)[0]
            sd[index, LENS] = [1, 1, *[_CENTRE_SD * max(*camera.lens.size, 1)] * 2, _RADIAL_SD, 1, 1, 1, 1]
            focal = abs(camera.lens.focal_px)
            away[index, LENS.start] = focal * np.log(focal / (USUAL_FOCAL * max(*camera.lens.size, 1)))
            sd[index, LENS.start] = focal * _FOCAL_LOG_SD
            if self.earlier_m is not None:
                away[index, SHIFT] = slide = camera.rotation @ (self.earlier_m[index] - camera.position_m)
                sd[index, SHIFT] = np.sqrt(_SLIDE_SD_M**2 + slide @ slide / 4)
        return np.hstack([away, self.clocks]), np.hstack([sd, self.clock_sd])

    def stepped(self, steps: Floats, landmark_steps: tuple[Floats, Floats]) -> "PointScene":
        return replace(
            self,
            rig=stepped_rig(self.rig, steps),
            points_m=self.points_m + landmark_steps[0],
            clocks=self.clocks + steps[:, LAG:],
            bias=self.bias + landmark_steps[1],
        )

    def _in_camera(self, index: int) -> Floats:
        """(3, kind, body): the points in one camera's frame."""
        camera = self.rig.cameras[index]
        return np.asarray(
            np.tensordot(camera.rotation, self.points_m, 1) + camera.translation_m[:, None, None]
        )

    def _corrected(self, views: PointViews) -> Floats:
        """(2, camera, kind, body): the pixels without what the clocks and the biases have added."""
        late_s = np.einsum("ct,tckb->ckb", self.clocks, views.clock_terms)
        return np.asarray(views.pixels - late_s * views.velocity - self.bias[..., None] * views.bias_sd_px)
