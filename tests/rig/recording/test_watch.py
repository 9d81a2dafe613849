from rig import write_calibration
from rig.recording.watch import _changes
from rig.simulate.rigs import surround


def test_a_calibration_that_was_moved_away_or_damaged_leaves_no_warning_on_the_trials(tmp_path):
    file, sizes = tmp_path / "calibration.toml", {"cam1": (64, 48)}
    assert _changes(file, sizes, {}) == []
    file.write_text("")
    assert _changes(file, sizes, {}) == []
    write_calibration(file, surround(2))
    assert "can't use" in _changes(file, sizes, {})[0].text
