"""Which channels are EMG, and their linear envelopes: high-passed, rectified and smoothed."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rig.model.signals import SignalChannel, SignalStream
from rig.signal.sampling import lost_after, rate_of, resample
from rig.signal.smoothing import smooth
from triangulate import Floats

_HIGH_PASS_HZ = 20.0
"""It takes away the electrodes' movement, as De Luca et al. (2010) advise."""
_ENVELOPE_HZ = 10.0
"""It keeps the bursts of a walk apart."""
_SLOWEST_RAW_HZ = 400.0
"""A channel that is sampled more slowly can't be raw EMG, and is taken for an envelope already."""
_OTHER_SENSORS = re.compile(r"sync|switch|trigger|\bacc|gyro|\bmag|imp(edance)?\b|e[eco]g|ekg")
_SMALL_VOLTAGE = re.compile(r"[uµμm]v|m(icro|illi)volts?")


def is_emg(channel: SignalChannel) -> bool:
    """By its label, its device or its type; or else by its unit, since labs name a channel for its muscle."""
    words = f"{channel.label} {channel.description}".casefold()
    named = "emg" in words or _SMALL_VOLTAGE.fullmatch(channel.unit.casefold())
    # Delsys describes each of a sensor's channels by the sensor's name, so `ACC` outranks `EMG`.
    return bool(named) and not _OTHER_SENSORS.search(words.replace("_", " "))


def envelopes(streams: Sequence[SignalStream], at_s: Floats) -> SignalStream | None:
    """Of every EMG channel that varies, at these instants. NaN in a stream's gaps."""
    channels: list[SignalChannel] = []
    series = []
    for stream in streams:
        rate_hz = rate_of(stream.time_s)
        breaks = np.flatnonzero(lost_after(stream.time_s)[:-1]) + 1
        for channel, values in zip(stream.channels, stream.values.T, strict=True):
            if is_emg(channel) and np.fmax.reduce(values) > np.fmin.reduce(values):
                envelope = np.concatenate([_envelope(run, rate_hz) for run in np.split(values, breaks)])
                series.append(resample(envelope, stream.time_s, at_s))
                taken = any(other.label == channel.label for other in channels)
                channels.append(
                    replace(channel, label=f"{channel.label} ({len(channels) + 1})") if taken else channel
                )
    return SignalStream("emg_envelopes", at_s, tuple(channels), np.column_stack(series)) if series else None


def _envelope(values: Floats, rate_hz: float) -> Floats:
    values = values.astype(np.float64)
    # What never goes below zero has been rectified by the amplifier's software, unless it rides on an offset.
    rectified = 0 <= np.fmin.reduce(values) < np.fmax.reduce(values) / 20
    if rate_hz >= _SLOWEST_RAW_HZ and not rectified:
        values = values - smooth(values, rate_hz, _HIGH_PASS_HZ)
    return smooth(abs(values), rate_hz, _ENVELOPE_HZ).clip(0)
