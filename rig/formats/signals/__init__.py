"""Files of forces, EMG and marks. `docs/how-to/signals.md` says what each format must hold."""

from pathlib import Path

from rig.errors import InputError
from rig.model.signals import SignalFile

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (".c3d", ".mot", ".sto", ".xdf", *TEXT_SUFFIXES, ".xlsx")


def read_signals(path: Path) -> SignalFile:
    """Everything that the file holds, on its own clock."""
    from rig.formats.c3d import read_c3d_signals
    from rig.formats.signals.mot import read_mot_signals
    from rig.formats.signals.table import read_table_signals
    from rig.formats.signals.xdf import read_xdf

    if not path.is_file():
        raise InputError("not_a_file", path=path)
    readers = {".c3d": read_c3d_signals, ".mot": read_mot_signals, ".sto": read_mot_signals, ".xdf": read_xdf}
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError("not_signals", path=path)
    file = readers.get(suffix, read_table_signals)(path)
    if not (file.streams or file.marks):
        raise InputError("no_signals_in_file", path=path)
    return file
