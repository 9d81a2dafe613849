"""A trial's keypoints and angles under the mends on record now, before its results have caught up."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rig.mending.applying import apply_mends
from rig.mending.doubts import DoubtfulSpan, doubtful_spans
from rig.model.angles import by_column
from rig.model.bias import bias_taken_deg
from rig.model.mends import Mend, PersonViews
from rig.model.summary import angles_of
from rig.pipeline.mends import preview
from rig.report.focus import in_focus
from rig.signal.sampling import rate_of
from rig.store.sightings import StoredViews
from triangulate import Bools, Floats

PAGE_INSTANTS = 600
"""The most that the page draws curves of at once. It bounds the work that follows a mend."""

_SETTLING_S = 1.0
"""How far a mend reaches on either side, through the choice of views and the smoothing."""
_CONTEXT_S = 2.5
"""What is measured on either side of that, so that the limbs' usual lengths are known."""


class Draft:
    """It keeps the results' own figures wherever no mend has changed since they were made."""

    def __init__(self, stored: StoredViews, seen: PersonViews, mends: Sequence[Mend]) -> None:
        """`seen` are the stored sightings, with their sides found."""
        self.stored, self.seen, self.mends = stored, seen, list(mends)
        self.mended = apply_mends(seen, mends)
        self._degrees, self._used = stored.degrees.copy(), stored.used.copy()
        self._stale = np.zeros(len(seen.time_s), bool)
        self._rate_hz = rate_of(seen.time_s) or 1.0
        if self.is_ahead:
            then = apply_mends(seen, stored.mends)
            differs = (then.pixels != self.mended.pixels) & ~(
                np.isnan(then.pixels) & np.isnan(self.mended.pixels)
            )
            changed = np.flatnonzero(
                (differs[..., 0] | differs[..., 1] | (then.placed != self.mended.placed)).any(axis=(0, 2))
            )
            reach, instants = round(_SETTLING_S * self._rate_hz), np.arange(len(self._stale))
            self._stale = np.searchsorted(changed, instants - reach) < np.searchsorted(
                changed, instants + reach + 1
            )

    @property
    def is_ahead(self) -> bool:
        """Whether the results were made with other mends."""
        return self.mends != self.stored.mends

    def degrees(self, instants: slice) -> Floats:
        """(instant, column)"""
        self._refresh(instants)
        return self._degrees[instants]

    def used(self, instant: int) -> Bools:
        """(camera, joint): the views that each point is made from."""
        if self._stale[instant]:
            self._refresh(slice(max(instant - PAGE_INSTANTS // 2, 0), instant + PAGE_INSTANTS // 2))
        return np.asarray(self._used[:, instant] & np.isfinite(self.mended.pixels[:, instant, :, 0]))

    @cached_property
    def doubts(self) -> list[DoubtfulSpan]:
        """Those of the results, which must not be behind the mends."""
        tested = [angle.name for angle in in_focus(self.stored.summary)[0]]
        return doubtful_spans(self.seen, self.mended, self.stored.used, tested)

    def _refresh(self, instants: slice) -> None:
        if not len(stale := np.flatnonzero(self._stale[instants]) + instants.start):
            return
        summary, context = self.stored.summary, round(_CONTEXT_S * self._rate_hz)
        window = slice(max(stale[0] - context, 0), stale[-1] + context + 1)
        angles, used = preview(self.seen, self.mended, window, summary.get("cutoff_hz", 0.0))
        offsets_deg = summary["neutral"]["offsets_deg"] if summary["neutral"] else {}
        for place, (column, angle) in enumerate(by_column(angles_of(summary)).items()):
            # Results of an earlier release may have an angle that is no longer defined.
            if column in angles.columns:
                series = angles.degrees[:, angles.columns.index(column)] - offsets_deg.get(column, 0.0)
                series = series - bias_taken_deg(summary, column)
                # A heading counts from the first reading of the trial, and not of the window.
                shifts_deg = self.stored.degrees[window, place] - series
                if angle.heading and np.isfinite(shifts_deg).any():
                    series = series + np.nanmedian(shifts_deg)
                self._degrees[stale, place] = series[stale - window.start]
        self._used[:, stale], self._stale[stale] = used[:, stale - window.start], False
