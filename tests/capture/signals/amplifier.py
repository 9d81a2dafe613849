"""A real Lab Streaming Layer outlet: `python -m tests.capture.signals.amplifier NAME CHANNELS RATE_HZ`.

Each sample's first channel is its true time by the machine's clock. Start it only through `confined`.
"""

import sys
import time
from contextlib import contextmanager

import numpy as np

from capture.wire import now_ns
from tests.capture import hosts

_SETTINGS = "[multicast]\nResolveScope=machine\n[ports]\nIPv6=disable\n[lab]\nKnownPeers={127.0.0.1}\n"


@contextmanager
def confined(folder):
    """What to put before a command that uses liblsl, which listens and searches on every interface it has."""
    (folder / "lsl_api.cfg").write_text(_SETTINGS)
    with hosts.new_host() as host:
        yield [*host.prefix, "env", f"LSLAPICFG={folder / 'lsl_api.cfg'}"]


def send(name, channels, rate_hz):
    import pylsl

    outlet = pylsl.StreamOutlet(pylsl.StreamInfo(name, "EMG", channels, rate_hz, "double64", name))
    zero_s, lsl_zero_s, sent = now_ns() / 1e9, pylsl.local_clock(), 0
    while True:
        time.sleep(0.02)
        due = int((now_ns() / 1e9 - zero_s) * rate_hz)
        if due > sent:
            since_s, sent = np.arange(sent, due) / rate_hz, due
            outlet.push_chunk(
                np.repeat(zero_s + since_s[:, None], channels, axis=1), lsl_zero_s + since_s[-1]
            )


if __name__ == "__main__":
    send(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
