"""OpenSim's MOT or STO file of ground reactions, or of any other channels."""

from pathlib import Path

from rig.formats.mot import read_mot
from rig.formats.signals.labelled_plates import plates_in
from rig.model.signals import SignalChannel, SignalFile, SignalStream


def read_mot_signals(path: Path) -> SignalFile:
    # A file of forces says `inDegrees=no` as often as `yes`, and holds no angle either way.
    table = read_mot(path, to_degrees=False)
    channels, values = tuple(map(SignalChannel, table.columns[1:])), table.to_numpy()
    stream = SignalStream(path.stem, values[:, 0], channels, values[:, 1:])
    plates, notes = plates_in(stream)
    return SignalFile(path.stem, (stream,) if channels else (), plates, notes=notes)
