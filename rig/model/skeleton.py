"""A body's anatomy, as the stages ask for it. Points are given by their place in `joints`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

import msgspec
import numpy as np

from rig.model.angles import Angle
from triangulate import Floats
from triangulate.arrays import norms

Segment = tuple[int, int]
HipRegression = Literal["harrington", "bell", "davis"]
Chain = Annotated[tuple[str, ...], msgspec.Meta(min_length=2)]


@dataclass(frozen=True)
class Skeleton:
    joints: tuple[str, ...]
    segments: tuple[Segment, ...] = ()
    """The lines that draw the body."""
    rigid: tuple[Segment, ...] = ()
    """Those whose length doesn't change."""
    pairs: tuple[tuple[Segment, ...], ...] = ()
    """Each left point with its right twin, in the groups whose sides a detector swaps together."""
    girdles: tuple[Segment, ...] = ()
    """The hip line and the shoulder line, each from left to right; or neither."""
    landmarks: tuple[int, ...] = ()
    """The points that any view finds well, by which bodies are told apart. Empty if there are too few."""
    thighs: tuple[Segment, ...] = ()
    """What gives away a wrong unit."""
    human: bool = False
    """Known to be a person's, so a body of another size, or one that won't keep its shape, is a fault."""
    from_markers: bool = False
    """A marker lab's points, which have no pose network's error."""
    angles: tuple[Angle, ...] = field(default=(), repr=False)
    file: "SkeletonFile | None" = field(default=None, repr=False, compare=False)
    """The user's own definition, under these points' names, where names alone don't give all this."""

    @property
    def matched(self) -> list[int]:
        """The points by which to match one sighting with another."""
        return list(self.landmarks or range(len(self.joints)))

    @property
    def drawn(self) -> list[int]:
        """The points that lie on a segment. A lab's file has a hundred markers beside them."""
        return sorted({index for segment in self.segments for index in segment})

    @property
    def sides(self) -> list[str]:
        """`left`, `right` or `middle`, for each point."""
        sides = {
            i: side for group in self.pairs for pair in group for i, side in zip(pair, _SIDES, strict=True)
        }
        return [sides.get(i) or _named_side(joint) for i, joint in enumerate(self.joints)]

    def without_vertical(self) -> "Skeleton":
        return replace(self, angles=tuple(angle.without_vertical or angle for angle in self.angles))

    def mirror(self, among: Sequence[int] | None = None) -> list[int]:
        """For each point, or each of some, the place of its twin on the other side, or else its own."""
        among = range(len(self.joints)) if among is None else among
        twins = {a: b for group in self.pairs for pair in group for a, b in (pair, pair[::-1])}
        return [among.index(twins[i] if twins.get(i) in among else i) for i in among]

    def part(self, kept: Sequence[int]) -> "Skeleton":
        """Some of the points, with what joins them: enough to draw them."""
        places = {old: new for new, old in enumerate(kept)}

        def among(segments: Sequence[Segment]) -> tuple[Segment, ...]:
            return tuple((places[a], places[b]) for a, b in segments if a in places and b in places)

        joints, pairs = tuple(self.joints[i] for i in kept), tuple(map(among, self.pairs))
        return Skeleton(joints, among(self.segments), among(self.rigid), pairs, among(self.girdles))

    def needed(self, angle: Angle, side: str) -> list[int] | None:
        """The points of an angle on one side; None if the skeleton lacks any."""
        names = angle.points(side, self.joints)
        return None if names is None else [self.joints.index(name) for name in names]


_SIDES = ("left", "right")


def _named_side(joint: str) -> str:
    return next((side for side in _SIDES if joint.startswith(f"{side}_")), "middle")


def lengths(xyz: Floats, segments: Sequence[Segment]) -> Floats:
    """(..., joint, axis) -> (..., segment)"""
    spans = np.empty((len(segments), *xyz.shape[:-2]))
    for index, (start, end) in enumerate(segments):
        spans[index] = norms(xyz[..., start, :] - xyz[..., end, :])
    return np.moveaxis(spans, 0, -1)


def body_sizes(places: Floats) -> Floats:
    """(..., joint, axis) -> (...): the diagonal of the box around the seen joints; NaN if none is seen.

    This is the "body size" in which thresholds are given. It has the unit of `places`: pixels, metres, or
    radians for unit rays. A standing adult's is about 1.5 m from the shoulders down.
    """
    # With the joints first, each step of a reduction runs over all bodies at once.
    joints = np.ascontiguousarray(np.moveaxis(places, -2, 0))
    return np.asarray(np.linalg.norm(np.fmax.reduce(joints) - np.fmin.reduce(joints), axis=-1))


def body_size(places: Floats) -> float:
    """The median of `body_sizes`, over the bodies that have two distinct joints; 0 if none has."""
    sizes = body_sizes(places)
    return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 0.0


class SkeletonFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a skeleton's TOML holds. `docs/reference/skeletons.md` describes each key."""

    joints: tuple[str, ...] = ()
    """The points in order, for files that don't name them."""
    labels: dict[str, str] = {}
    """A file's own label -> the joint that it is."""
    markers: dict[str, str | tuple[str, ...]] = {}
    """An anatomical landmark -> the label, or labels, that its skin marker may have."""
    hip_regression: HipRegression | None = None
    """How the hips' centres follow from the pelvis's markers. If not said: as in our set, or Harrington's."""
    segments: tuple[Chain, ...] = ()
    """Each step along these keeps its length."""
    links: tuple[Chain, ...] = ()
    """Each step along these may change its length."""
    pairs: tuple[tuple[str, str], ...] = ()
    axes: tuple[tuple[Literal["x", "y", "z"], str, str], ...] = ()
    angles: dict[str, tuple[str, ...]] = {}
    ranges: dict[str, tuple[float, float]] = {}
    human: bool | None = None
    """Whether a person's names bring a person's anatomy too. If not said: unless it has segments."""
    optional: bool = False
    """What names a point that the trial lacks is passed over, or refused frame by frame."""
    version: int = 1
    name: str = ""

    @property
    def has_anatomy(self) -> bool:
        return bool(self.segments or self.links or self.pairs or self.angles) or self.human is not None

    def marker_labels(self, landmark: str) -> tuple[str, ...]:
        labels = self.markers[landmark]
        return (labels,) if isinstance(labels, str) else labels

    def rename(self, labels: Sequence[str]) -> tuple[str, ...]:
        """Apply `labels`, whatever the letter case, with or without a `Subject:` in front."""
        joints = {label.casefold(): joint for label, joint in self.labels.items()}
        return tuple(joints.get(label.rpartition(":")[2].strip().casefold(), label) for label in labels)
