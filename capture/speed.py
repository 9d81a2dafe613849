"""How much slower than life a video plays, by what its maker wrote into it.

docs/how-to/phones-and-action-cameras.md says how each kind of device stores slow motion and time-lapse.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from capture.mp4_boxes import read_boxes

_HIGH_SPEED_HZ = 90.0
"""From this rate up a phone is in a high-speed mode. Its ordinary modes end at 60 Hz."""
_TIME_LAPSE_HZ = 20.0
"""Under this rate a phone is set to time-lapse. Its ordinary modes begin at 24 Hz."""
_PLAYBACK_HZ = 32.0
"""Slow motion is stored at 24 to 30 frames a second, and so under this rate."""
_OTHER_RATE = 1.5
"""Two rates that differ by this factor are not one rate with jitter."""
_SUSTAINED_STEPS = 15
"""A rate is sustained if it is the median of so many steps between frames. Fewer are dropped frames."""
_ROUNDED_SHARE = 0.02
"""A measured rate this near to a whole or an NTSC rate is taken for that."""
_ORDINARY_SOUND_HZ = 44_100
"""Phones sample sound at least this fast. Slowed sound is labelled with less: 12 kHz on a Samsung."""
_CAPTURE_LIMITS_HZ = 1e-3, 1e5
"""A tagged rate outside these limits is a damaged tag."""
_APPLE_HIGH_SPEED_TICKS = 2400
"""An iPhone's time scale from 120 Hz up, which an export keeps. Its ordinary videos have 600."""

# Samsung's recording modes, as androidx/media lists them in SmtaAtomUtil.
_SAMSUNG_FIXED_HZ = {12: 240.0, 13: 120.0}
_SAMSUNG_STATED_RATE_MODE = 21
_SAMSUNG_SUPER_SLOW_MODES = {7, 9, 22, 23}


@dataclass(frozen=True)
class Speed:
    slowed: float = 1.0
    """The file's seconds for each true one: 8 for 240 Hz stored at 30, and under 1 for a time-lapse."""
    doubt: str = ""
    """Why the true times can't be had from the file, as words that follow its name. Empty if they can."""


def read_speed(
    path: Path, tags: Mapping[str, str], time_s: NDArray[np.float64], tick_s: float, sound_hz: int
) -> Speed:
    """`time_s` are the frames' times as stored, in ticks of `tick_s`. `sound_hz` is 0 with no sound track."""
    if len(time_s) < 2:
        return Speed()
    mode, samsung_hz = _samsung_mode(path)
    if mode in _SAMSUNG_SUPER_SLOW_MODES or _has_super_slow_trailer(path):
        return Speed(doubt="is Samsung's Super Slow-mo, of which only a part is slowed")
    # A GoPro stores a time-lapse rate in every mode. Only the lack of sound shows that it was in use.
    if not sound_hz and any(b"RATE" in box for box in read_boxes(path, b"moov", b"udta", b"GPMF")):
        return Speed(doubt="is a GoPro's time-lapse or TimeWarp, which doesn't keep its frames' true times")
    if capture_hz := _tagged_hz(tags) or samsung_hz:
        return _speed_by_tag(capture_hz, *_sustained_rates_hz(time_s), sound_hz)
    # Apple's tag `full-frame-rate-playback-intent` tells nothing: FFmpeg gives 0 for ordinary videos too.
    if tags.get("com.apple.quicktime.make") == "Apple" and np.isclose(tick_s * _APPLE_HIGH_SPEED_TICKS, 1):
        slowest_hz, fastest_hz = _sustained_rates_hz(time_s)
        if slowest_hz < _PLAYBACK_HZ or fastest_hz < _HIGH_SPEED_HZ:
            return Speed(doubt="is an export of an iPhone's slow motion, and doesn't say what part is slowed")
    return Speed()


def _speed_by_tag(capture_hz: float, slowest_hz: float, fastest_hz: float, sound_hz: int) -> Speed:
    """Android tags ordinary videos too, with the rate that was set. In dim light they fall short of it."""
    steady, ratio = fastest_hz < _OTHER_RATE * slowest_hz, capture_hz / fastest_hz
    stored = f"is tagged as taken at {capture_hz:.4g} frames a second, but holds"
    if capture_hz < _TIME_LAPSE_HZ:
        return Speed(ratio if ratio < 1 / _OTHER_RATE else 1.0)
    if capture_hz >= _HIGH_SPEED_HZ:
        if not steady and (slowest_hz < _PLAYBACK_HZ or ratio > _OTHER_RATE):
            return Speed(doubt=f"{stored} {slowest_hz:.3g} to {fastest_hz:.3g}, so it is slowed in part")
        return Speed(ratio if ratio > _OTHER_RATE else 1.0)
    # Android's recorder slows nothing by a factor of two or less, but an app may.
    if steady and ratio > _OTHER_RATE and fastest_hz > _TIME_LAPSE_HZ and sound_hz < _ORDINARY_SOUND_HZ:
        return Speed(doubt=f"{stored} {fastest_hz:.4g}, so it is either slowed or was filmed in dim light")
    return Speed()


def _sustained_rates_hz(time_s: NDArray[np.float64]) -> tuple[float, float]:
    """The lowest and the highest rate that the frames keep up. The highest is freed of its jitter."""
    steps_s = np.diff(time_s)
    windows = sliding_window_view(steps_s, min(_SUSTAINED_STEPS, len(steps_s)))
    medians_s = np.quantile(windows, 0.5, axis=1, method="lower")
    fastest_hz = 1 / float(steps_s[np.abs(steps_s / medians_s.min() - 1) < _OTHER_RATE - 1].mean())
    whole_hz = round(fastest_hz)
    nominal_hz = min(whole_hz, whole_hz / 1.001, key=lambda rate_hz: abs(rate_hz - fastest_hz))
    near = abs(nominal_hz / fastest_hz - 1) < _ROUNDED_SHARE
    return 1 / float(medians_s.max()), nominal_hz if near else fastest_hz


def _tagged_hz(tags: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return _within_limits(float(tags["com.android.capture.fps"]))
    return None


def _within_limits(rate_hz: float) -> float | None:
    return rate_hz if _CAPTURE_LIMITS_HZ[0] <= rate_hz <= _CAPTURE_LIMITS_HZ[1] else None


def _samsung_mode(path: Path) -> tuple[int | None, float | None]:
    """The recording mode in Samsung's `smta` box, and the rate of capture if that is slow motion."""
    box = b"".join(read_boxes(path, b"moov", b"udta", b"smta"))
    # After the author's four bytes come two pairs of a key and a value, in either order.
    pairs = box.partition(b"saut")[2][4:8]
    mode = dict(zip(pairs[::2], pairs[1::2], strict=False)).get(0)
    if mode == _SAMSUNG_STATED_RATE_MODE:
        return mode, _within_limits(int.from_bytes(box.partition(b"srfr")[2][:4]) / (1 << 16))
    return mode, _SAMSUNG_FIXED_HZ.get(mode or 0)


def _has_super_slow_trailer(path: Path) -> bool:
    """Plain `SlowMotion_Data` only tells Samsung's player what to speed up, as all of that file is slowed."""
    return any(b"Super_SlowMotion_Data" in box for box in read_boxes(path, b"sefd"))
