"""Moments, powers and muscle activity over the gait cycle, pooled over one person's strides."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from rig.analyses.gait.cycles import PERCENTS
from rig.analyses.gait.walk import frames_round
from rig.anatomy.muscles import muscles_of
from rig.model.events import OTHER_SIDE, Side
from rig.model.gait import Gait, KineticCurve, KineticCycle, Stride
from rig.model.kinetics import MOMENTS, POWERS, Curves
from rig.model.result import Result
from rig.signal.averages import mean_of_seen
from rig.signal.sampling import resample
from triangulate import Floats


def kinetic_curves(walks: Iterable[tuple[Result, Gait]]) -> dict[str, KineticCurve]:
    """By the name of each moment and power, and then of each muscle. Those with no reading are left out.

    A moment counts in the strides whose own stance was measured. A muscle is scaled to its mean's peak.
    """
    cycles: dict[tuple[str, str], dict[Side, list[Floats]]] = {}
    for result, gait in walks:
        for stride in (stride for stride in gait.strides if not stride.left_out):
            for key, cycle in _cycles(result, stride):
                cycles.setdefault(key, {"left": [], "right": []})[stride.side].append(cycle)
    curves = {}
    for (name, unit), sides in cycles.items():
        left, right = (_pooled(sides[side], to_peak=unit.startswith("%")) for side in OTHER_SIDE)
        curves[name] = KineticCurve(unit=unit, left=left, right=right)
    return curves


def _cycles(result: Result, stride: Stride) -> Iterator[tuple[tuple[str, str], Floats]]:
    if not (kinetics := result.kinetics):
        return
    at_s = stride.start_s + PERCENTS / 100 * (stride.end_s - stride.start_s)
    frames = frames_round(result.time_s, at_s)

    def over_cycle(values: Floats) -> Floats:
        return resample(values[frames], result.time_s[frames], at_s)

    # A fifth of the way into any stride, its foot is on the ground.
    contacts = (c for c in kinetics.contacts if c.sides == (stride.side,) and c.refusal is None)
    if any(contact.start_s < at_s[20] < contact.end_s for contact in contacts):
        yield from _of_joints(kinetics.moments, MOMENTS, "N·m/kg", stride.side, over_cycle).items()
        yield from _of_joints(kinetics.powers, POWERS, "W/kg", stride.side, over_cycle).items()
    if envelopes := kinetics.envelopes:
        muscles = muscles_of([channel.label for channel in envelopes.channels])
        for (name, side), cycle in zip(muscles, over_cycle(envelopes.values).T, strict=True):
            if side in (None, stride.side) and np.isfinite(cycle).any():
                yield (f"emg {name}", "% of peak"), cycle


def _of_joints(
    curves: Curves | None, names: Sequence[str], unit: str, side: Side, over_cycle: Callable[[Floats], Floats]
) -> Mapping[tuple[str, str], Floats]:
    if not curves:
        return {}
    cycles = over_cycle(curves.values)
    return {(name, unit): cycles[:, curves.columns.index(f"{name}_{side[0]}")] for name in names}


def _pooled(cycles: Sequence[Floats], to_peak: bool) -> KineticCycle:
    """At each percent that at least half of the cycles have."""
    stack = np.reshape(cycles, (-1, len(PERCENTS)))
    counts = np.isfinite(stack).sum(axis=0)
    mean = np.where(2 * counts >= len(stack), mean_of_seen(stack), np.nan)
    sd = np.sqrt(np.nansum((stack - mean) ** 2, axis=0) / np.where(counts > 1, counts - 1, np.nan)) + 0 * mean
    scale = 100 / peak if to_peak and (peak := np.fmax.reduce(mean)) > 0 else 1
    means, sds = (
        [round(float(scale * v), 3) if np.isfinite(v) else None for v in each] for each in (mean, sd)
    )
    return KineticCycle(mean=means, sd=sds, strides=len(stack))
