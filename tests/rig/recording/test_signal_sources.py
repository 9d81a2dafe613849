import numpy as np
import pytest

import rig
from rig.errors import InputError
from rig.formats.signals import read_signals
from rig.recording.signals import signal_openers
from rig.simulate.plates import MASS_KG


def test_the_simulated_plates_bear_the_figure_and_say_where_they_lie(tmp_path):
    rig.record(tmp_path, ["sim:person:10", "sim:plate"], cams=1, paced=False)
    plates = [read_signals(path).plates[0] for path in sorted((tmp_path / "signals").iterdir())]
    assert len(plates) == 2 and all(plate.corners_m is not None for plate in plates)
    assert sum(np.median(plate.force_n[:, 2]) for plate in plates) == pytest.approx(9.81 * MASS_KG, rel=0.15)


def test_the_simulated_plates_go_with_no_real_camera():
    with pytest.raises(InputError) as raised:
        signal_openers(["usb:1", "sim:plate"], [])
    assert raised.value.code == "simulated_plate_needs_figure"
